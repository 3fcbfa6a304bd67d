"""The Dobot CR5."""
