"""A 70 mm tomato on the CR5, which leaves the fingers three quarters open."""

import os
import subprocess

import numpy as np
import pytest

from act_dataset.robots import CR5
from act_policy_lifecycle.session.state import state_of
from act_policy_lifecycle.trials.pick_end import PICKED
from browser import chromium
from commands import ACT
from monitor_page import monitored_rig, open_page, until
from scripted_policy import ScriptedPolicy, finish, start_act_policy
from xr_rm_sim.operator.scripted import plan_pick

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rig():
    rig, rig.url = monitored_rig("cr5", sim={"tomato_diameter_m": 0.07})
    with rig:
        yield rig.act_up("--sim", "--monitor").attach()


@pytest.fixture(scope="module")
def at_the_tomato(rig):
    """The open fingers are around it."""
    reach, _carry = plan_pick(rig.operator.wait_until_ready())
    rig.operator.grip()
    rig.operator.steer(reach)
    rig.operator.release()


@pytest.mark.usefixtures("at_the_tomato")
def test_the_monitor_and_act_status_say_holding(rig, tmp_path):
    with chromium() as browser:
        page = open_page(browser, rig.url)
        until(page, "document.getElementById('gripper').textContent === 'open'")
        rig.operator.press("trigger")
        until(page, "document.getElementById('gripper').textContent === 'holding'")
        page.screenshot(path=f"{os.environ.get('MONITOR_SCREENSHOTS', tmp_path)}/holding.png")
    assert 0.7 < rig.sim.observe().arms["right"].opening <= 70 / 95  # it gives a little
    status = ["env", f"ROS_DOMAIN_ID={rig.domain_id}", *ACT, "status"]
    assert "gripper holding" in subprocess.run(status, capture_output=True, text=True, timeout=60).stdout
    rig.operator.press("trigger")
    rig.operator.wait_until_ready()


@pytest.mark.usefixtures("at_the_tomato")
def test_the_trial_ends_once_it_is_let_go(rig, tmp_path):
    with rig.samples() as samples:
        start = state_of(CR5, samples[-1])

        def answer(number, _state):
            return {"actions": np.tile([*start[:6], 0 if 1 <= number <= 4 else 1000], (10, 1))}

        with ScriptedPolicy(answer, {"prompts": ["pick"], "start_state": start}) as server:
            status, shown = finish(start_act_policy(rig, server, "--max-steps=300", "--out", tmp_path))
    assert min(sample.gripper_state for sample in samples) > 0.7
    assert (status, f"Ended: {PICKED}" in shown) == (0, True)
