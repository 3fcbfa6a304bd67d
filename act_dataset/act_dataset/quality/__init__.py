"""The rules that an episode must meet, for the recorder and for `act-data check`."""
