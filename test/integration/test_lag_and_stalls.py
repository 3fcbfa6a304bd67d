"""Whole rigs whose arms lag and whose links stall: the pick is saved, and a blocked arm is still caught."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from events import assert_a_blocked_arm_is_caught
from sim_rig import SimRig

pytestmark = pytest.mark.slow


def stall_on_the_way_there_and_back(rig, home_m):
    rig.operator.watch(lambda seen: math.dist(seen.arms["right"].tcp_m, home_m) > 0.02, "the reach", 30)
    rig.operator.stall(0.3)
    rig.operator.watch(lambda seen: not seen.on_plant, "the stem to break", 30)
    rig.operator.stall(0.3)


# Every other rig test has the usual lag of 0.15 s.
@pytest.mark.parametrize(("robot", "lag_s"), [("cr5", 0.03), ("rm75", 0.5)])
def test_a_pick_with_long_stalls_is_saved_with_no_fault_and_a_blocked_arm_is_a_fault(robot, lag_s):
    with SimRig(robot, sim={"lag_s": lag_s}) as rig, ThreadPoolExecutor() as threads:
        rig.act_up("--sim").attach()
        stalls = threads.submit(stall_on_the_way_there_and_back, rig, rig.sim.observe().arms["right"].tcp_m)
        with rig.samples() as samples:
            pick = rig.operator.pick(rig.status.wait_for)
        stalls.result()
        assert not any(sample.control_fault for sample in samples)
        verdict, _, path = pick.state.partition(": ")
        assert (pick.in_basket, verdict) == (True, "SAVED"), pick
        assert check_file(Path(path)).findings == ()
        with open_episode(Path(path)) as episode:
            active, action = episode["debug/control/teleop_active"].astype(int), episode.action
        # The episode keeps each hold, until the operator pressed Grip again.
        held = [row for row in np.flatnonzero(np.diff(active) == 1) if not active[row - 20 : row].any()]
        assert held and not any(np.ptp(action[row - 10 : row], axis=0).any() for row in held)
        assert_a_blocked_arm_is_caught(rig)
