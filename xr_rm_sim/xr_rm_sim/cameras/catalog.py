"""What the real cameras cannot do, from their datasheets, so that the simulated ones cannot either."""

# By a word in the model's name.
_HIGHEST_FPS = {"astra": 30}


def offered_fps(model: str, wanted_fps: int) -> int:
    """The wanted rate, or the model's highest if that is lower."""
    return min([wanted_fps, *(fps for word, fps in _HIGHEST_FPS.items() if word in model.casefold())])
