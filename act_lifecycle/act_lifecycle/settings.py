"""Typed, frozen settings: each value's default, bounds and description are declared once."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from act_lifecycle.errors import Refusal
from act_lifecycle.typed_text import INPUT_METHOD, expand_path, half_width


class Settings(BaseModel):
    """Base of every node's settings. An attribute's docstring is its description.

    Settings travel as ROS parameters, so a field is a scalar, a sequence of one scalar type, or
    nested Settings. ROS can carry neither None nor an empty list: a field that allows one must
    have it as its default.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        validate_default=True,
    )


S = TypeVar("S", bound=Settings)


def _require_text(value: object) -> str:
    if not isinstance(value, str):
        # By now ROS has turned 007 into 7, 1:30 into 90 and no into false.
        raise ValueError(f"was read as {value!r:.60} and not as text; put it in quotes, or in a shell \"'both kinds'\"")
    if "\0" in value:  # neither HDF5 nor ROS can carry one
        raise ValueError("holds a NUL character; remove it")
    return value.strip()


def _absolute(typed: object) -> Path:
    try:
        path = expand_path(typed if isinstance(typed, Path) else _require_text(typed)).absolute()
        str(path).encode()  # ROS parameters and messages carry only UTF-8
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    except UnicodeEncodeError:
        raise ValueError(f"{str(path)!r} is not UTF-8; rename the folder, or mount its disk as UTF-8") from None
    return path


UserPath = Annotated[Path, BeforeValidator(_absolute)]
UserText = Annotated[str, BeforeValidator(_require_text)]


class BadSetting(Refusal):
    """One wrong value. `key` is its place in the nesting."""

    def __init__(self, key: tuple[str, ...], problem: str) -> None:
        super().__init__(f"{'.'.join(key)}: {problem}" if key else problem)
        self.key = key
        self.problem = problem


class MissingSetting(BadSetting):
    """A required value is not set."""


class NotSetError(ValueError):
    """For a validator to raise when a value that it requires is not set. `validate` turns it into MissingSetting."""


def validate(model: type[S], values: Mapping[str, Any]) -> S:
    """Build settings from nested values, or raise BadSetting for the first wrong one."""
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        # A misspelt key also makes the real one missing; the misspelling is the cause.
        error = min(invalid.errors(), key=lambda error: {"extra_forbidden": 0, "missing": 2}.get(error["type"], 1))
    key = tuple(str(part) for part in error["loc"])
    if error["type"] == "extra_forbidden":
        known = _keys_at(model, key[:-1])
        close = difflib.get_close_matches(key[-1], known, n=1)
        problem = "unknown key; " + (f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}")
    elif error["type"] == "missing":
        problem = "is not set and has no default; add it"
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"got {error['input']!r:.60}; write it as indented `key: value` lines"
    elif error["type"] in ("tuple_type", "list_type"):
        problem = f"got {error['input']!r:.60}; write a list, in square brackets with commas between the items"
    else:
        problem = f"got {error['input']!r:.60}; {error['msg'].replace('Input should', 'it should')}"
    typed = key[-1] if error["type"] == "extra_forbidden" else error["input"]
    full_width = isinstance(typed, str) and half_width(typed) != typed
    if full_width and not error["type"].endswith("too_long") and INPUT_METHOD not in problem:
        problem += f" (it holds full-width characters: {INPUT_METHOD})"
    if error["type"] == "missing" or isinstance(error.get("ctx", {}).get("error"), NotSetError):
        raise MissingSetting(key, problem)
    raise BadSetting(key, problem)


def nested_model(annotation: Any) -> type[Settings] | None:
    """The Settings class that a field holds, optionally or as a mapping's values."""
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and not get_args(candidate) and issubclass(candidate, Settings):
            return candidate
    return None


def _keys_at(model: type[Settings], path: tuple[str, ...]) -> list[str]:
    for part in path:
        if field := model.model_fields.get(part):
            model = nested_model(field.annotation) or model
    return list(model.model_fields)


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested values as dotted ROS parameters, without those that ROS cannot carry."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            yield prefix + key, value


def nest(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`."""
    values: dict[str, Any] = {}
    for name, value in parameters.items():
        *parents, leaf = name.split(".")
        group = values
        for parent in parents:
            group = group.setdefault(parent, {})
        group[leaf] = value
    return values
