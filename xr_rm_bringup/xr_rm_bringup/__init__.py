"""Launch file, configuration, the process list and the act command."""
