"""The lifecycle manager: which transition each node needs, and when."""
