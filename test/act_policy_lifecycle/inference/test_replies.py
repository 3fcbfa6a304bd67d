import numpy as np
import pytest

from act_dataset.observation import describe
from act_dataset.robots import CR5, RM75
from act_lifecycle.errors import Refusal
from act_policy_lifecycle.inference.replies import ResolvedSettings, actions_of, require_no_jump, resolve_settings
from act_policy_lifecycle.inference.settings import PolicySettings
from act_policy_lifecycle.protocol import pack, unpack


def test_a_server_with_no_metadata_gets_the_robots_rate_and_the_given_prompt():
    assert resolve_settings(RM75, PolicySettings(prompt=" pick "), {}) == ResolvedSettings("pick", 30, None)


@pytest.mark.parametrize("robot", [RM75, CR5])
def test_a_robots_own_description_is_accepted_after_the_wire(robot):
    extras = {"fps": 15, "prompts": ["pick"], "start_state": np.ones(robot.width)}
    terms = resolve_settings(robot, PolicySettings(), unpack(pack(describe(robot) | extras)))
    assert terms == ResolvedSettings("pick", 15, [1.0] * robot.width)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"units": ["deg"] * 7 + [""]}, "units is"),
        ({"gripper_open": 1000}, "gripper_open is 1000"),
        ({"prompts": ["a", "b"]}, "give one with --prompt"),
        ({"fps": float("nan")}, "fps is nan"),
        ({"start_state": [0] * 7}, "start_state has shape"),
    ],
)
def test_metadata_that_does_not_fit_is_named(metadata, cause):
    with pytest.raises(Refusal, match=cause):
        resolve_settings(RM75, PolicySettings(), {"prompts": ["pick"], **metadata})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"action": np.zeros((10, 8))}, "no 'actions'"),
        ({"actions": np.zeros((0, 8))}, "shape"),
        ({"actions": np.zeros((1, 10, 8))}, "shape"),
        ({"actions": np.zeros((10, 32))}, "shape"),
        ({"actions": None}, "shape"),
        ({"actions": [[0] * 8, [0]]}, "not an array"),
        ({"actions": np.full((10, 8), np.inf)}, "holds inf"),
        ({"actions": [[0] * 7 + [1000]]}, "gripper value is 1000"),
    ],
)
def test_actions_that_cannot_be_used_are_named(reply, cause):
    with pytest.raises(Refusal, match=cause):
        actions_of(RM75, reply)


@pytest.mark.parametrize(
    ("robot", "state", "near", "far", "message"),
    [
        (RM75, [0, 0, 0, 2, 0, 0, 0, 1], [0, 0, 0, 1.7, 0, 0, 0, 0], [0] * 8, "a joint by 115 deg"),
        (CR5, [400, 0, 0, 179, 0, 0, 1000], [450, 0, 0, -179, 0, 0, 0], [0, 0, 0, 179, 0, 0, 0], "400 mm"),
        (CR5, [400, 0, 0, 179, 0, 0, 1000], [400, 0, 0, 181, 0, 0, 0], [400, 0, 0, 3, 0, 0, 0], "176 deg"),
    ],
)
def test_a_reply_that_would_make_the_arm_leap_is_refused(robot, state, near, far, message):
    require_no_jump(robot, np.array(state), np.array([near, near], float))
    for row, actions in enumerate(([far, far], [state, far])):
        with pytest.raises(Refusal, match=f"action {row} .*{message}"):
            require_no_jump(robot, np.array(state), np.array(actions, float))
