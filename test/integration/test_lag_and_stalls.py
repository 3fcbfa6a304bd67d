"""Whole rigs whose arms lag and whose links stall: the pick is saved, and a blocked arm is still caught."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from sim_rig import SimRig

pytestmark = pytest.mark.slow


def saved_pick(rig):
    pick = rig.operator.pick(rig.status.wait_for)
    verdict, _, path = pick.state.partition(": ")
    assert (pick.in_basket, verdict) == (True, "SAVED"), pick
    return Path(path)


def assert_a_blocked_arm_is_caught(rig):
    rig.operator.wait_until_ready()
    rig.sim.inject_arm(stuck=True)
    rig.start_episode()
    rig.move((0, 0.04, 0), 0.3)
    rig.operator.release()
    assert rig.status.wait_for("SAVED", "REJECTED").startswith("REJECTED")
    rig.operator.rest(0.2)
    blocked_m = rig.sim.observe().arms["right"].tcp_m
    rig.sim.clear_faults()
    rig.operator.rest(0.8)
    assert math.dist(blocked_m, rig.sim.observe().arms["right"].tcp_m) < 0.0005
    assert "see whether the arm is blocked" in rig.log


# Every other rig test has the usual lag of 0.15 s.
@pytest.mark.parametrize(("robot", "lag_s"), [("cr5", 0.03), ("rm75", 0.5)])
def test_a_pick_has_no_fault_and_a_blocked_arm_has_one(robot, lag_s):
    with SimRig(robot, sim={"lag_s": lag_s}) as rig:
        rig.act_up("--sim").attach()
        with rig.samples() as samples:
            saved_pick(rig)
        assert not any(sample.control_fault for sample in samples)
        assert_a_blocked_arm_is_caught(rig)


def test_after_a_stall_past_the_timeout_the_operator_grips_again_and_the_episode_keeps_the_pause():
    with SimRig() as rig, ThreadPoolExecutor() as threads:
        operator = rig.act_up("--sim").attach().operator
        home_m = rig.sim.observe().arms["right"].tcp_m

        def stall_on_the_way_there_and_back():
            operator.watch(lambda seen: math.dist(seen.arms["right"].tcp_m, home_m) > 0.02, "the reach", 30)
            operator.stall(0.3)
            operator.watch(lambda seen: not seen.on_plant, "the stem to break", 30)
            operator.stall(0.3)

        stalls = threads.submit(stall_on_the_way_there_and_back)
        path = saved_pick(rig)
        stalls.result()
        assert check_file(path).findings == ()
        with open_episode(path) as episode:
            active, action = episode["debug/control/teleop_active"].astype(int), episode.action
    (resumed,) = np.nonzero(np.diff(active) == 1)
    assert len(resumed) >= 2
    for row in resumed[:2]:
        assert not np.ptp(action[row - 20 : row], axis=0).any()
