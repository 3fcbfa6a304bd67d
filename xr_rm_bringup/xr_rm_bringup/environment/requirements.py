"""Compares the nodes' requirements with what an environment has."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

REQUIREMENTS_FILE = Path(__file__).with_name("requirements.txt")
_LINE = re.compile(r"([a-z0-9-]+)(>=|==)([\d.]+)(?:,<([\d.]+))?")
_MODULES = {"pillow": "PIL", "pyyaml": "yaml", "robotic-arm": "Robotic_Arm"}


@dataclass(frozen=True)
class Requirement:
    name: str
    operator: str
    lowest: str
    below: str | None

    def __str__(self) -> str:
        return self.without_upper_bound + (f",<{self.below}" if self.below else "")

    @property
    def without_upper_bound(self) -> str:
        return f"{self.name}{self.operator}{self.lowest}"

    @property
    def module(self) -> str:
        return _MODULES.get(self.name, self.name.replace("-", "_"))


@dataclass(frozen=True)
class Comparison:
    missing: list[str]
    """What to ask pip for."""
    too_old: list[Requirement]
    newer: list[Requirement]
    """Installed in a later version than a new environment would get."""


def read_requirements(file: Path = REQUIREMENTS_FILE) -> list[Requirement]:
    requirements = []
    for line in file.read_text(encoding="utf-8").splitlines():
        if match := _LINE.fullmatch(line):
            requirements.append(Requirement(*match.groups()))
        elif line and not line.startswith("#"):
            raise ValueError(f"{file}: {line!r} is not NAME>=VERSION, NAME>=VERSION,<VERSION or NAME==VERSION")
    return requirements


def compare(requirements: Sequence[Requirement], installed: Mapping[str, str | None]) -> Comparison:
    """`installed` maps a name to its version, or to None for a library that does not record one."""
    too_old, newer = [], []
    for requirement in requirements:
        if not (version := installed.get(requirement.name)):
            continue
        found, lowest = release(version), release(requirement.lowest)
        if found < lowest:
            too_old.append(requirement)
        elif (requirement.operator == "==" and found > lowest) or (
            requirement.below and found >= release(requirement.below)
        ):
            newer.append(requirement)
    # The upper bounds keep NumPy 1 and its Placo together. Beside NumPy 2, only a later Placo installs.
    unbounded = any(requirement.below for requirement in newer)
    missing = [requirement for requirement in requirements if requirement.name not in installed]
    return Comparison([each.without_upper_bound if unbounded else str(each) for each in missing], too_old, newer)


def release(version: str) -> tuple[int, ...]:
    """The leading numbers of a version, without final zeros, so that 3 equals 3.0."""
    numbers = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, re.sub(r"(\.0+)+$", "", numbers[0]).split("."))) if numbers else ()
