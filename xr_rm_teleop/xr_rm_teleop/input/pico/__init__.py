"""The bridge from the PICO's PC service to UDP packets."""
