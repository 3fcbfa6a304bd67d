"""The scenarios of test/launch_tests, through `act up`."""

import subprocess

import pytest

import scenarios
from commands import ACT


@pytest.fixture(scope="module")
def rig():
    with scenarios.ScenarioRig() as rig:
        yield rig.act_up("--sim")


@pytest.mark.parametrize(("options", "cause"), [row[1:] for row in scenarios.ILLEGAL_COMBINATIONS])
def test_an_illegal_combination_starts_nothing(options, cause, ros_domain):
    done = subprocess.run([*ACT, "up", *options.split()], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "started" not in done.stderr


@pytest.mark.parametrize("scenario", scenarios.WHILE_RUNNING)
def test_scenario(rig, scenario):
    scenario(rig.ready())


def test_ctrl_c_takes_the_rig_down_in_reverse(rig):
    assert rig.ready().interrupt() == 0
    scenarios.the_nodes_went_down_in_reverse(rig)
