"""A read-only page, with sounds, for an operator who cannot see the terminal."""
