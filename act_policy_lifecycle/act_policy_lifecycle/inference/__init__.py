"""The policy node: it observes, asks a server and schedules the actions."""
