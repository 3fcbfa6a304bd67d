"""Parameter changes that outlast a respawn. Without them, takes would go back to the old task's folder unannounced."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rclpy.parameter import Parameter


class RememberedParameters:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}

    @property
    def overrides(self) -> list[Parameter]:
        return [Parameter(name, value=value) for name, value in self._values.items()]

    def remember(self, changes: Mapping[str, Any]) -> None:
        self._values.update(changes)
        unfinished = self._path.with_suffix(".new")
        unfinished.write_text(json.dumps(self._values, default=list), encoding="ascii")
        unfinished.replace(self._path)
