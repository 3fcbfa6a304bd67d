"""Whole simulated rigs: an episode outlives its pauses, and each hand moves only its own arm."""

import os
import time

import h5py
import numpy as np

from isolation import wait_for
from sim_rig import SimRig
from teleop_processes import assert_smooth, targets_deg

SIM_LIMITS = {"joint_speed_deg_s": 120, "joint_acceleration_deg_s2": 900}

# No pose makes the QP fail. While the flag exists, teleop's solver is given bounds that nothing satisfies.
INFEASIBLE_QP = """
import os, sys
if "right_arm_teleop" in " ".join(sys.orig_argv):
    from xr_rm_teleop.control.kinematics import Kinematics
    solve = Kinematics.solve
    Kinematics.solve = lambda self, q, target, lower, upper, constraints: solve(
        self, q, target, *((upper, lower) if os.path.exists({flag!r}) else (lower, upper)), constraints
    )
"""


def test_an_episode_goes_on_through_a_failing_qp_and_gaps_with_buttons_down_and_is_saved(tmp_path, monkeypatch):
    flag = tmp_path / "infeasible"
    (tmp_path / "sitecustomize.py").write_text(INFEASIBLE_QP.format(flag=str(flag)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with SimRig() as rig:
        hands = rig.act_up("--sim").attach().operator
        hands.wait_until_ready()
        with rig.samples() as samples:
            rig.start_episode()
            began_ns = time.monotonic_ns()
            hands.move((0, 0.06, 0), 1.0, wait=0.4)
            flag.touch()
            wait_for(lambda: sum(s.qp_attempted and not s.qp_success for s in list(samples)) > 10, "the arm to brake")
            hands.rest(0.1)
            held_ns, held_deg = time.monotonic_ns(), targets_deg(rig.sim)[-1]
            hands.rest(0.4)
            assert (targets_deg(rig.sim, held_ns) == held_deg).all()
            flag.unlink()
            hands.rest(0.5)
            assert np.abs(targets_deg(rig.sim)[-1] - held_deg).max() > 1

            # Y is down before the gap, and for longer than a discard takes after it. A and Trigger go down in it.
            hands.move((0, -0.04, 0), 0.6, wait=0.3)
            hands.set_button("Y", True)
            with hands.paused():
                wait_for(lambda: samples[-1].right_input_age_s > 0.3, "the timeout")
                gap_ns = time.monotonic_ns()
                hands.release()
                hands.set_button("A", True)
                hands.set_button("trigger", True)
            hands.rest(1.3)
            hands.set_button("Y", False)
            with hands.paused():
                wait_for(lambda: samples[-1].right_input_age_s > 0.3, "the timeout")
                hands.set_button("Y", True)
            hands.rest(1.3)
            assert rig.sim.received(since_ns=gap_ns) == []
            for button in ("A", "Y", "trigger"):
                hands.set_button(button, False)
            assert rig.status.current.startswith("RECORDING")
            hands.grip()
            rig.sway(0.8)
            verdict, _, path = rig.end_episode().partition(": ")
        assert verdict == "SAVED", path
        assert_smooth(targets_deg(rig.sim, began_ns), SIM_LIMITS)
        with h5py.File(path) as file:
            action_deg = np.degrees(file["action"][:, :7])
            time_ns = file["debug/timestamps/control_monotonic_ns"][:]
            marked = (file["debug/qp/attempted"][:] == 1) & (file["debug/qp/success"][:] == 0)
    holding = (time_ns > held_ns) & (time_ns < held_ns + 0.3e9)
    assert holding.sum() > 5 and marked[holding].all() and not marked[time_ns > gap_ns].any()
    assert np.abs(action_deg[holding] - held_deg).max() < 0.002
    paused = (time_ns > gap_ns) & (time_ns < gap_ns + 2.5e9)
    assert paused.sum() > 50 and not np.ptp(action_deg[paused], axis=0).any()


def test_each_hand_moves_homes_and_grips_with_its_own_arm_only():
    with SimRig(sim={"generation": 4}) as rig:
        hands = rig.act_up("--sim", "--arm", "both").attach(recording=False).operator
        hands.watch(lambda seen: seen.arms["right"].opening > 0.95, "the gripper to open", 60)
        for side, other, home in (("left", "right", "X"), ("right", "left", "A")):
            with rig.samples(side) as samples:
                wait_for(lambda: samples[-1].right_input_age_s < 0.1 and not samples[-1].control_fault, "readiness")
                since_ns, start_m = time.monotonic_ns(), rig.sim.observe().arms[side].tcp_m
                hands.grip(side)
                hands.move((0, 0, 0.1), 0.3, hand=other, wait=0)
                hands.move((0, 0, 0.05), 0.4, hand=side)
                hands.press("trigger", hand=side)
                goal_m = np.add(start_m, (0, 0, 0.05))
                hands.watch(lambda seen: np.allclose(seen.arms[side].tcp_m, goal_m, atol=0.003), "5 cm")  # noqa: B023
                hands.release(side)
                hands.press(home)
                wait_for(lambda: not (samples[-1].source or samples[-1].gripper_pending), "the end of homing")
            wire = targets_deg(rig.sim, since_ns, side=side)
            assert np.ptp(wire, axis=0).max() > 3 and np.abs(wire[-1] - wire[0]).max() < 0.5
            assert_smooth(wire, SIM_LIMITS)
            assert rig.sim.received("write_modbus_rtu_registers", side=side, since_ns=since_ns)
            assert rig.sim.received(side=other, since_ns=since_ns) == []
            hands.rest(0.1)
        assert rig.interrupt() == 0
