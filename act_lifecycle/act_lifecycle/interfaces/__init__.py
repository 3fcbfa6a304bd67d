"""The one home of topic and service names, commands and status types."""
