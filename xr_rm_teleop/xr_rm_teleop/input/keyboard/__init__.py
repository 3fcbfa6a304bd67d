"""`act keyboard`: a terminal in place of the headset."""
