"""The error that people are meant to read."""


class Refusal(Exception):
    """A check failed. The text is one line: the thing, the measurement, the limit and the remedy."""
