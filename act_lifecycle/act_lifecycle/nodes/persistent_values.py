"""Values that a person chose, kept in a JSON file so that they survive a respawn."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any


class PersistentValues:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.values: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}

    def remember(self, changes: Mapping[str, Any]) -> None:
        self.values.update(changes)
        unfinished = self._path.with_suffix(".new")
        unfinished.write_text(json.dumps(self.values, default=list), encoding="ascii")
        unfinished.replace(self._path)
