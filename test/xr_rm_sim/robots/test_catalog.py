"""Every robot in the catalog describes itself fully, and the settings ask its description."""

import mujoco
import pytest

from act_lifecycle.settings import BadSetting, validate
from xr_rm_sim.robots.catalog import ROBOTS
from xr_rm_sim.scene.model import scene_xml
from xr_rm_sim.settings import SimArm, SimSettings


@pytest.mark.parametrize("robot", ROBOTS, ids=lambda robot: robot.name)
def test_the_scene_and_the_settings_follow_the_description(robot, tmp_path):
    values = {"socket": tmp_path / "s", "arms": {"right": {"robot": robot.name, "port": 1}}}
    model = mujoco.MjModel.from_xml_string(scene_xml(validate(SimSettings, values)))
    joints = [model.joint(index).name for index in range(model.njnt)]
    assert sum(name.startswith("right_joint") for name in joints) == len(robot.home_deg)

    values["cameras"] = {"cam_right_wrist": {"serial": "1", "model": "D405"}}
    if "cam_right_wrist" in (model.camera(index).name for index in range(model.ncam)):
        assert list(validate(SimSettings, values).cameras) == ["cam_right_wrist"]
    else:
        with pytest.raises(BadSetting, match="no camera named cam_right_wrist"):
            validate(SimSettings, values)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"robot": "ur5"}, "no robot named 'ur5'; use rm75 or cr5"),
        ({"variant": "Z"}, "got 'Z'"),
        ({"robot": "cr5", "home_deg": [0] * 7}, "has 7 angles; give 6"),
    ],
)
def test_a_bad_arm_setting_is_refused(values, words):
    with pytest.raises(BadSetting, match=words):
        validate(SimArm, {"port": 1, **values})
