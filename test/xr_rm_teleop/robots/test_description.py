"""The URDF, and the settings that describe a rig."""

import numpy as np
import pytest
from Robotic_Arm import rm_robot_interface as sdk

from act_lifecycle.settings import BadSetting, validate
from teleop_bench import RIG, rig_settings
from xr_rm_teleop.control.geometry import Pose, from_quaternion
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.robots.gripper_maps import PRESETS, Write
from xr_rm_teleop.robots.rm75.model import FLANGE_OFFSET_M, rm75_urdf
from xr_rm_teleop.settings import TeleopSettings

SDK_NAMES = {"B": "B", "ZF": "ZF", "6F": "SF", "6FB": "ISF", "B-V": "BV", "6FB-V": "ISFV"}


@pytest.mark.parametrize("variant", FLANGE_OFFSET_M)
def test_the_urdf_agrees_with_the_makers_kinematics(variant):
    algo = sdk.Algo(
        sdk.rm_robot_arm_model_e.RM_MODEL_RM_75_E, sdk.rm_force_type_e[f"RM_MODEL_RM_{SDK_NAMES[variant]}_E"]
    )
    kinematics = Kinematics(rm75_urdf(variant, 0.12))
    assert np.degrees(kinematics.upper) == pytest.approx(algo.rm_algo_get_joint_max_limit(), abs=1e-4)
    assert np.degrees(kinematics.lower) == pytest.approx(algo.rm_algo_get_joint_min_limit(), abs=1e-4)
    for q in np.random.default_rng(0).uniform(kinematics.lower, kinematics.upper, (200, 7)):
        *flange, w, x, y, z = algo.rm_algo_forward_kinematics(np.degrees(q).tolist(), 0)
        rotation = from_quaternion((x, y, z, w))
        assert max(kinematics.forward(q).distance_to(Pose(flange + 0.12 * rotation[:, 2], rotation))) < 5e-6


@pytest.mark.parametrize("key", ["address", "variant", "mounting_rpy_deg", "tool_length_m", "workspace", "gripper"])
def test_nothing_about_a_real_rig_is_guessed(key):
    values = RIG | {"driver": "realman", "address": "127.0.0.1"}
    del values[key]
    with pytest.raises(BadSetting, match=f"{key}:? is not set and has no default"):
        validate(TeleopSettings, values)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tool_length_m": 150}, "tool_length_m: got 150"),
        ({"address": "127.0.1"}, "address: .* IPv4"),
        ({"variant": "C"}, "use one of B, ZF"),
        ({"home_deg": [0] * 6}, "has 6 angles; give 7"),
        ({"home_deg": [0, 140, 0, 0, 0, 0, 0]}, "joint 2 is at 140"),
        ({"workspace": {"min_m": [0, 1, 0], "max_m": [1, 0, 1]}}, "y runs from 1 to 0"),
        ({"limits": {"joint_speed_deg_s": 200}}, "limits.joint_speed_deg_s"),
        ({"gripper": {"model": "custom"}}, "needs open and close"),
        ({"gripper": {"model": "dh_ag95", "open": ["0x0103:1000"]}}, "write ADDRESS=VALUE"),
        ({"gripper": {"model": "dh_ag95", "open": ["3=70000"]}}, "0 to 65535"),
    ],
)
def test_a_wrong_setting_is_named_with_its_remedy(changes, message):
    with pytest.raises(BadSetting, match=message):
        rig_settings(**changes)


def test_one_key_of_a_preset_can_be_replaced():
    registers = rig_settings(
        gripper={"model": "changingtek", "close": ["0x0102 = 0, 12000", "264=1"]}
    ).gripper.registers()
    assert registers.close == (Write(0x0102, (0, 12000)), Write(0x0108, (1,)))
    assert registers.open == PRESETS["changingtek"].open
