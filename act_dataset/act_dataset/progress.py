"""A progress bar that shows only on a terminal, and leaves no line behind."""

import functools
import threading

from tqdm import tqdm


class _Bar(tqdm):  # type: ignore[type-arg]
    """A subclass, so that a trainer that imports this package keeps its own bars as they are."""


# Only this process draws. tqdm's own lock is a semaphore, for which Python 3.14 starts a tracker process.
_Bar.set_lock(threading.RLock())

progress_bar = functools.partial(_Bar, leave=False, disable=None)
