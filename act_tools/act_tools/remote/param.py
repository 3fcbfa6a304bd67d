"""`act param`. Unlike `ros2 param set`, it keeps text as text: an operator named 007 stays 007."""

import contextlib
import difflib
import json
from typing import Any

import yaml
from rcl_interfaces.srv import ListParameters

from act_lifecycle.errors import Refusal
from act_lifecycle.typed_text import unquoted
from act_tools.remote.connection import Connection, connect

_INT64_LIMIT = 2**63


def get_parameters(typed_node: str, key: str | None) -> int:
    with connect("param") as rig:
        name = rig.find(typed_node)
        for each, value in rig.get_parameters(name, _keys(rig, name, key)).items():
            print(_text(value) if key else f"{each}: {_text(value)}")
    return 0


def set_parameter(typed_node: str, key: str, typed_value: str) -> int:
    with connect("param") as rig:
        name = rig.find(typed_node)
        current = rig.get_parameters(name, _keys(rig, name, key))[key]
        value = parse_value(typed_value, current)
        rig.set_parameters(name, {key: value})
        print(f"{key}: {_text(value)}")
    return 0


def parse_value(typed: str, current: Any) -> Any:
    """What to send for a parameter that now holds `current`. What is unclear goes as text, for the node to check."""
    text = unquoted(typed)
    if isinstance(current, str) or (current is None and not text.startswith("[")):
        return text
    with contextlib.suppress(ValueError):
        value = json.loads(text)
        items = value if isinstance(value, list) else [value]
        if len({type(item) for item in items}) == 1 and all(_is_ros_scalar(item) for item in items):
            return value
    with contextlib.suppress(yaml.YAMLError):
        value = yaml.load(text, yaml.BaseLoader)  # every scalar stays text
        if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            return value
    return text


def _is_ros_scalar(value: object) -> bool:
    return isinstance(value, str | float) or (isinstance(value, int) and abs(value) < _INT64_LIMIT)


def _keys(rig: Connection, name: str, key: str | None) -> list[str]:
    """The one key, once it is known to exist, or else all of the node's."""
    keys = sorted(rig.call(name, "list_parameters", ListParameters).result.names)
    if key is None:
        return keys
    if key not in keys:
        close = difflib.get_close_matches(key, keys, n=1)
        remedy = f"did you mean {close[0]}?" if close else f"`act param get {name}` lists them"
        raise Refusal(f"{name} has no parameter {key!r}; {remedy}")
    return [key]


def _text(value: Any) -> str:
    if value is None:
        return "(not set)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=list)
