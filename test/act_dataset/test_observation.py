import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from act_dataset.observation import build_observation, describe, repack_map, resize_with_pad
from act_dataset.robots import CR5, RM75, ROBOTS
from act_dataset.training.openpi.transforms import Inputs, Outputs

PICTURE = np.zeros((48, 64, 3), np.uint8)
POSE = [100, -400, 300, -179.9, 0, -30, 750]


def pictures(robot):
    random = np.random.default_rng(0)
    return {camera: random.integers(0, 256, PICTURE.shape, np.uint8) for camera in robot.cameras}


def test_the_cr5_sends_one_camera_and_its_state_as_an_episode_holds_it():
    sent = build_observation(CR5, POSE, {"top": PICTURE, "spare": PICTURE}, " pick ", 224)
    assert set(sent) == {"observation/state", "observation/image", "prompt"}
    assert sent["observation/state"].dtype == np.float32
    np.testing.assert_allclose(sent["observation/state"], [100, -400, 300, 180.1, 0, -30, 750])
    assert (sent["observation/image"].shape, sent["prompt"]) == ((224, 224, 3), "pick")


@pytest.mark.parametrize(("size", "first", "last"), [((480, 640), 28, 195), ((720, 1280), 49, 174)])
def test_a_resized_image_is_centred_on_black(size, first, last):
    resized = resize_with_pad(np.full((*size, 3), (255, 0, 0), np.uint8), 224, 224)
    assert (resized[first : last + 1] == (255, 0, 0)).all()
    assert not resized[:first].any() and not resized[last + 1 :].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": [0] * 7}, "needs 8 finite numbers"),
        ({"state": [np.nan] * 8}, "needs 8 finite numbers"),
        ({"state": [0] * 7 + [1000]}, "gripper is 1000; use 0 closed to 1 open"),
        ({"images": {"cam_high": PICTURE}}, "no image from cam_right_wrist"),
        ({"images": dict.fromkeys(RM75.cameras, PICTURE / 255)}, "cam_high is float64"),
        ({"prompt": " "}, "the prompt is"),
        ({"resize_size": 0}, "cannot resize"),
    ],
)
def test_what_a_policy_would_misread_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        build_observation(RM75, **{"state": [0] * 8, "images": pictures(RM75), "prompt": "pick"} | change)


@pytest.mark.parametrize("robot", ROBOTS.values(), ids=ROBOTS)
def test_the_model_sees_the_same_in_training_and_in_use(robot):
    state, images = np.linspace(0, 1, robot.width, dtype=np.float32), pictures(robot)
    row = {"observation.state": state, "action": np.tile(state, (5, 1)), "prompt": "pick"}
    row |= {f"observation.images.{name}": image.transpose(2, 0, 1) / np.float32(255) for name, image in images.items()}
    trained = Inputs(robot)({key: row[column] for key, column in repack_map(robot).items()})
    used = Inputs(robot)(build_observation(robot, state, images, "pick"))
    assert trained.pop("actions").shape == (5, robot.width)
    np.testing.assert_equal(trained, used)
    assert {role for role, present in used["image_mask"].items() if present} == set(robot.cameras.values())
    for camera, role in robot.cameras.items():
        np.testing.assert_array_equal(used["image"][role], resize_with_pad(images[camera], 224, 224))
    assert json.loads(json.dumps(describe(robot))) == describe(robot)


def test_a_client_that_leaves_out_a_camera_is_told_which():
    with pytest.raises(ValueError, match="lacks observation/wrist_image"):
        Inputs(RM75)({"observation/state": np.zeros(8), "observation/image": PICTURE, "prompt": "pick"})


@given(st.floats(-720, 720), st.floats(-20, 20))
def test_targets_survive_the_round_trip_at_any_angle(angle, turn):
    state = np.float32([*POSE[:5], angle, 750])
    actions = np.float32([[*POSE[:5], angle + turn * step, 100 * step] for step in range(3)])
    inputs = Inputs(CR5)({"observation/state": state, "observation/image": PICTURE, "prompt": "p", "actions": actions})
    np.testing.assert_allclose(inputs["actions"][:, 5:], [[0, 0], [turn, 100], [2 * turn, 200]], atol=1e-3)
    padded = {"state": np.pad(inputs["state"], (0, 25)), "actions": np.pad(inputs["actions"], ((0, 0), (0, 25)))}
    np.testing.assert_allclose(Outputs(CR5)(padded)["actions"], actions + inputs["state"] - state, atol=1e-3)
