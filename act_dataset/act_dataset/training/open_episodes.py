"""Keeping episodes open between samples, since opening a file costs more than reading a frame from it."""

import os
from collections import OrderedDict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from act_dataset.reader import Episode, open_episode


class OpenEpisodes:
    """At most `limit` open files, the least recently used going first. Each process opens its own."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pid = os.getpid()
        self._open: OrderedDict[Path, tuple[Episode, ExitStack]] = OrderedDict()

    def __getitem__(self, path: Path) -> Episode:
        if self._pid != os.getpid():
            # Forked: HDF5 does not promise that a handle works in two processes.
            self.close()
            self._pid = os.getpid()
        if path not in self._open:
            if len(self._open) >= self._limit:
                self._close_oldest()
            stack = ExitStack()
            self._open[path] = stack.enter_context(open_episode(path)), stack
        self._open.move_to_end(path)
        return self._open[path][0]

    def close(self) -> None:
        while self._open:
            self._close_oldest()

    def _close_oldest(self) -> None:
        _, (_, stack) = self._open.popitem(last=False)
        stack.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker starts with nothing open."""
        return OpenEpisodes, (self._limit,)
