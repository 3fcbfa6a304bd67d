"""The plain-Python types agree with the .msg files that they stand for."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import get_type_hints

import pytest
from rclpy.serialization import deserialize_message, serialize_message

from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.control_sample import ControlSample, Header, Pose
from act_lifecycle.interfaces.recorder_status import EpisodeOutcome, RecorderState, RecorderStatus
from act_lifecycle.interfaces.status_message import RecorderStatusMessage, from_message, to_message

MESSAGES = Path(__file__).parents[3] / "act_lifecycle_msgs" / "msg"
PYTHON_TYPES = {
    **dict.fromkeys(("uint8", "uint32", "uint64", "int64"), int),
    "float64": float,
    "bool": bool,
    "string": str,
    "std_msgs/Header": Header,
    "geometry_msgs/Pose": Pose,
}


def declarations(message):
    """(type, name) for each field, and (type, "NAME=value") for each constant."""
    lines = (MESSAGES / f"{message}.msg").read_text().splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def field_types(message):
    types = {}
    for ros_type, name in declarations(message):
        if "=" not in name:
            element, is_array, _ = ros_type.partition("[")
            types[name] = Sequence[PYTHON_TYPES[element]] if is_array else PYTHON_TYPES[element]
    return types


def constants(message, prefix):
    texts = [name.removeprefix(prefix) for _, name in declarations(message) if name.startswith(prefix)]
    return dict(text.replace('"', "").split("=") for text in texts)


def test_the_control_sample_has_the_fields_and_types_of_its_message():
    assert get_type_hints(ControlSample) == field_types("ActControlSample")


def test_the_recorder_status_has_the_fields_of_its_message():
    assert [field.name for field in fields(RecorderStatus)] == list(field_types("RecorderStatus"))


@pytest.mark.parametrize(
    ("codes", "message", "prefix"),
    [
        (Source, "ActControlSample", "SOURCE_"),
        (RecorderState, "RecorderStatus", "STATE_"),
        (EpisodeOutcome, "RecorderStatus", "OUTCOME_"),
    ],
)
def test_the_codes_are_the_constants_of_their_message(codes, message, prefix):
    assert {code.name: str(code.value) for code in codes} == constants(message, prefix)


@pytest.mark.parametrize(
    "status",
    [
        RecorderStatus(RecorderState.IDLE),
        RecorderStatus(RecorderState.ARMED, episode=0),
        RecorderStatus(RecorderState.FINISHED, 7, EpisodeOutcome.REJECTED, "too_short", Path("/数据/a: b.hdf5"), "1 s"),
    ],
)
def test_a_status_is_the_same_after_serialisation(status):
    assert from_message(deserialize_message(serialize_message(to_message(status)), RecorderStatusMessage)) == status
