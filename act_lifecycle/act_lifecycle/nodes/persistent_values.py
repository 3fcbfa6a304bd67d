"""Values that a person chose, kept in a JSON file so that they survive a respawn."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any


class PersistentValues:
    """With no path, they are kept only in memory. A write that fails changes nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.values: dict[str, Any] = json.loads(path.read_bytes()) if path and path.exists() else {}

    def remember(self, changes: Mapping[str, Any]) -> None:
        self._replace({**self.values, **changes})

    def clear(self) -> None:
        self._replace({})

    def _replace(self, values: dict[str, Any]) -> None:
        if self._path:
            unfinished = self._path.with_suffix(".new")
            unfinished.write_text(json.dumps(values, default=list), encoding="ascii")
            unfinished.replace(self._path)
        self.values = values
