"""A blocked arm and a wild policy on both whole rigs, through the real drivers."""

import numpy as np
import pytest

from events import assert_a_blocked_arm_is_caught
from scripted_policy import HORIZON, ScriptedPolicy, finish, start_act_policy
from sim_rig import SimRig

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["rm75", "cr5"])
def rig(request):
    with SimRig(rig=request.param) as rig:
        rig.act_up("--sim").attach().operator.wait_until_ready()
        yield rig


def test_a_blocked_arm_rejects_the_episode_and_stays_still_when_it_is_freed(rig):
    assert_a_blocked_arm_is_caught(rig)


def chatter(actions, cartesian):
    actions[:, -1] = (1000 if cartesian else 1) * (np.arange(HORIZON) % 2)


def run_away(actions, cartesian):
    actions[:, 1 if cartesian else 0] += (45 if cartesian else 0.1) * np.arange(1, HORIZON + 1)


@pytest.mark.parametrize(("wild", "reason"), [(chatter, "the gripper chatters"), (run_away, "back from its target")])
def test_a_wild_policy_ends_the_command_with_the_reason(rig, tmp_path, wild, reason):
    def answer(_number, state):
        wild(actions := np.tile(state, (HORIZON, 1)), rig.rig == "cr5")
        return {"actions": actions}

    if rig.sim.observe().arms["right"].opening < 0.95:
        rig.operator.press("trigger")
    with ScriptedPolicy(answer) as server:
        options = ("--max-steps", 200, "--replan-steps", HORIZON, "--out", tmp_path)
        status, shown = finish(start_act_policy(rig, server, *options))
    assert status == 1 and reason in shown
