"""Merges settings files key by key, and remembers which file set each key."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import BadSetting, MissingSetting, S, validate
from xr_rm_bringup.configuration.yaml_file import read_yaml

Section = dict[str, Any]


class IncompleteSection(Refusal):
    """A section lacks a required value, and has no other mistake that was found."""


class Layers:
    def __init__(self, paths: Sequence[Path], user_file: Path | None) -> None:
        self._user_file, self._template = user_file, paths[0]
        self._layers = [(str(path), read_yaml(path)) for path in paths]

    def add(self, origin: str, values: Section) -> None:
        self._layers.append((origin, values))

    def section(self, model: type[S], *key: str, **fixed: Any) -> S:
        """The settings at `key`. `fixed` holds what the options or other sections decide."""
        merged: Section = {}
        for _, values in self._layers:
            merged = _overlay(merged, values)
        for part in key:
            merged = merged.get(part, {})
        try:
            return validate(model, {**merged, **fixed})
        except MissingSetting as missing:
            raise IncompleteSection(self._ask_to_add((*key, *missing.key), missing.problem)) from None
        except BadSetting as bad:
            raise self.error_at((*key, *bad.key), bad.problem) from None

    def error_at(self, key: tuple[str, ...], problem: str) -> Refusal:
        """One line naming the file, the key and the fix."""
        origin = next((origin for origin, values in reversed(self._layers) if _holds(values, key)), None)
        if origin is None:
            return Refusal(self._ask_to_add(key, problem))
        return Refusal(f"{origin}: {'.'.join(key)}: {problem}")

    def _ask_to_add(self, key: tuple[str, ...], problem: str) -> str:
        """The message for a key that no file has. It names the file to add it to."""
        if not self._user_file:
            problem += ", in a copy of this file that you pass with --config or config:="
        return f"{self._user_file or self._template}: {'.'.join(key)}: {problem}"


def _overlay(under: Section, over: Section) -> Section:
    merged = dict(under)
    for key, value in over.items():
        both_sections = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _overlay(under[key], value) if both_sections else value
    return merged


def _holds(values: Any, key: tuple[str, ...]) -> bool:
    if not key or not isinstance(values, dict):
        return True
    return key[0] in values and _holds(values[key[0]], key[1:])
