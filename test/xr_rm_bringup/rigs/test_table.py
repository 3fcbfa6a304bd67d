"""Every rig in the table is complete, and the launch file can read it."""

import subprocess
import sys
from pathlib import Path

import pytest

import act_lifecycle
import xr_rm_bringup
from act_lifecycle.errors import Refusal
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.rigs.table import RIGS, find_rig


@pytest.mark.parametrize("name", RIGS)
def test_each_side_of_each_rig_loads_as_a_mock(tmp_path, name):
    description = find_rig(name)
    for side in description.sides:
        rig = load_rig(RigOptions(rig=name, arm=side, use_mock=True), tmp_path)
        assert tuple(rig.cameras) == rig.recorder.cameras == description.cameras
        assert rig.arms[side].robot == description.robot
        assert (rig.recorder.sample_topic == rig.arms[side].sample_topic) == (side == "right")


def test_the_options_of_every_rig_need_only_the_standard_library():
    folders = [str(Path(package.__file__).parents[1]) for package in (act_lifecycle, xr_rm_bringup)]
    script = """
import sys
sys.path += sys.argv[1:]
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.rigs.table import RIGS
print(*(RigOptions(rig=name).rig for name in RIGS))
"""
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", script, *folders], capture_output=True, text=True, timeout=60
    )
    assert done.stdout.split() == list(RIGS), done.stderr


def test_an_unknown_rig_is_refused_with_the_known_ones():
    with pytest.raises(Refusal, match=r"rig is 'ur5'; use .*rm75"):
        RigOptions(rig="ur5")
