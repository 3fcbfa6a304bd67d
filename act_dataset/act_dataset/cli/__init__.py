"""The arguments and output of each `act-data` command."""
