"""A node's Settings as ROS parameters."""

import array
from collections.abc import Iterator, Mapping
from typing import Any, get_origin

from pydantic_core import to_jsonable_python
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import BadSetting, S, Settings, nest, nested_model, validate

_OWNED_BY_ROS = ("use_sim_time", "start_type_description_service")


def declare_settings(node: Node, model: type[Settings], *, read_only: bool = False) -> None:
    """Declare every field as a parameter.

    Make the node with `automatically_declare_parameters_from_overrides=True`, so that a misspelt
    override is seen and refused by `read_settings`.
    """
    for name, default, description in _leaves(model):
        if node.has_parameter(name):
            node.undeclare_parameter(name)
        # Dynamic typing lets 30 stand for 30.0; the model does the checking.
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True, read_only=read_only)
        node.declare_parameter(name, default, descriptor)


def read_settings(node: Node, model: type[S], changes: Mapping[str, Any] | None = None) -> S:
    """The node's parameters, with any changes laid over them, validated."""
    values = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    values.update(changes or {})
    if values.get("use_sim_time", False) is not False:
        raise Refusal("use_sim_time must be false, because the rig runs on this computer's clock; leave it out")
    given = {
        name: list(value) if isinstance(value, array.array) else value
        for name, value in values.items()
        if value is not None and name not in _OWNED_BY_ROS
    }
    for name in given:
        parts = name.split(".")
        for length in range(1, len(parts)):
            if (parent := ".".join(parts[:length])) in given:
                raise BadSetting((name,), f"unknown key; {parent} is one value, with no keys inside")
    return validate(model, nest(given))


def _leaves(model: type[Settings], prefix: str = "", unset: bool = False) -> Iterator[tuple[str, Any, str]]:
    for name, field in model.model_fields.items():
        if get_origin(field.annotation) is dict:  # its keys are the user's, so only overrides can declare them
            continue
        default = None if unset or field.is_required() else field.get_default(call_default_factory=True)
        if inner := nested_model(field.annotation):
            # Defaults inside an optional group would switch the group on.
            yield from _leaves(inner, f"{prefix}{name}.", unset or (default is None and not field.is_required()))
        else:
            value = to_jsonable_python(default)
            yield prefix + name, None if value == [] else value, field.description or ""
