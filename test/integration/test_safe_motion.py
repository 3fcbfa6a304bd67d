"""What hands and arms do wrong, judged on what the controller received through the real processes and SDK."""

import itertools
import math
import time

import numpy as np
import pytest

from isolation import claim_domain
from teleop_bench import HOME_DEG, RATE_HZ, RIG, headset, rig_settings
from teleop_processes import assert_smooth, assert_usual_period, on_controller, targets_deg, teleop_rig
from xr_rm_sim.robots.rm75.controller import Rm75Controller
from xr_rm_teleop.robots.drivers import arm_kinematics

# The controller shares this process with pytest, whose pauses must not read as a lost link.
LIMITS = RIG["limits"] | {"homing_speed_deg_s": 90, "homing_timeout_s": 1, "feedback_timeout_s": 0.3}
WIRE_DEG = 0.002  # the wire carries thousandths of a degree
A_DOWN, A_UP = {"primary": True}, {"primary": False}
KINEMATICS = arm_kinematics(rig_settings())


def tcp(joints_deg):
    return KINEMATICS.forward(np.radians(joints_deg))


HOME = tcp(HOME_DEG)


@pytest.fixture(scope="module")
def controller():
    with Rm75Controller(HOME_DEG) as controller:
        yield controller


@pytest.fixture(scope="module")
def running(controller, tmp_path_factory):
    with claim_domain() as domain, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", str(domain))
        folder = tmp_path_factory.mktemp("rig")
        with teleop_rig(folder, domain, limits=LIMITS, **on_controller(controller.port)) as rig:
            rig.sample_where(lambda sample: sample.gripper_initialised, "the gripper to open")
            yield rig


@pytest.fixture
def rig(running, controller):
    """At home, with every button up. `wire()` is the targets received since."""
    rig = running
    controller.clear()
    rig.headset.speed_m_s, rig.headset.awake = 0.0, True
    rig.headset.hold(0.05, grip=False, trigger=0.0, buttons=A_UP)
    rig.sample_where(lambda s: s.right_input_age_s < 0.1 and not (s.source or s.control_fault), "readiness")
    rig.headset.hold(0.05, buttons=A_DOWN)
    rig.headset.hold(0.05, buttons=A_UP)
    home = rig.sample_where(lambda sample: not sample.source, "the end of homing")
    assert np.degrees(home.q_target) == pytest.approx(HOME_DEG, abs=WIRE_DEG)
    rig.cycles(3)
    rig.samples.clear()
    rig.since_ns = time.monotonic_ns()
    rig.wire = lambda: targets_deg(controller, rig.since_ns)
    yield rig
    print(rig.teleop.log.read_text()[-1500:])


def assert_waits_for_a_new_press(rig, controller):
    """Grip is still held, and the hand moves."""
    rig.sample_where(lambda sample: sample.right_grip and not (sample.source or sample.control_fault), "a stop")
    rig.cycles(3)
    before = len(targets_deg(controller))
    rig.headset.move(0.2, shift=headset(up=0.05))
    assert len(targets_deg(controller)) == before
    rig.grip()
    rig.cycles(3)
    assert len(targets_deg(controller)) > before


def test_twenty_clutches_with_a_sagging_arm_neither_step_nor_drift(rig, controller):
    rig.grip()
    controller.inject(sag_rad=0.02)
    for sign in (1, -1) * 10:
        rig.headset.hold(0.03, grip=False)
        rig.headset.move(0.07, shift=headset(left=0.3 * sign), turn=headset(up=math.pi / 2))
        rig.grip()
        rig.cycles(5)
    assert np.radians(controller.joints_deg) == pytest.approx(np.radians(HOME_DEG) + 0.02, abs=1e-4)
    assert len(rig.wire()) > 100 and np.abs(rig.wire() - HOME_DEG).max() < WIRE_DEG


def test_when_packets_stop_the_arm_is_still_within_the_timeout_and_does_not_leap_on_their_return(rig, controller):
    rig.drive()
    rig.headset.awake = False
    rig.headset.move(0.4, shift=headset(up=0.1))
    rig.headset.awake = True
    assert_waits_for_a_new_press(rig, controller)
    stale = [sample for sample in list(rig.samples) if sample.right_input_age_s > sample.input_timeout_s]
    assert stale and not any(sample.command_sent or sample.control_fault for sample in stale)
    assert max(abs(tcp(row).position[2] - HOME.position[2]) for row in rig.wire()) < 0.002
    assert_smooth(rig.wire())


@pytest.mark.parametrize(("before", "after"), [(False, True), (True, True), (True, False)])
def test_a_gap_with_a_and_trigger_down_on_either_side_neither_homes_nor_toggles(rig, controller, before, after):
    rig.grip()
    rig.headset.move(0.1, shift=headset(up=0.02))
    # With Grip held A is ignored, so it is down before the gap without having homed. Trigger toggles once, here.
    rig.headset.hold(0.1, trigger=float(before), buttons={"primary": before})
    rig.headset.hold(0.05, grip=False)
    rig.sample_where(lambda sample: not (sample.source or sample.gripper_pending), "the arm to hold")
    rig.cycles(3)
    gap_ns, rig.headset.awake = time.monotonic_ns(), False
    rig.sample_where(lambda sample: sample.right_input_age_s > sample.input_timeout_s, "the timeout")
    rig.headset.hold(0.02, trigger=float(after), buttons={"primary": after})
    rig.headset.awake = True
    rig.sample_where(lambda sample: sample.right_input_age_s < 0.1, "packets")
    rig.cycles(10)
    assert controller.received(since_ns=gap_ns) == []


@pytest.mark.parametrize("jump", [{"shift": headset(left=0.5)}, {"turn": headset(up=math.pi / 2)}])
def test_a_jump_of_the_pose_is_a_tracking_fault_and_is_not_chased(rig, controller, jump):
    said = len(rig.teleop.log.read_text())
    rig.grip()
    rig.headset.move(1 / RATE_HZ, **jump)
    assert_waits_for_a_new_press(rig, controller)
    assert np.abs(rig.wire() - HOME_DEG).max() < WIRE_DEG
    assert "tracking fault" in rig.teleop.log.read_text()[said:]


def test_alternating_signs_move_nothing_and_the_wrist_turns_smoothly_through_180_degrees(rig):
    def flipping(path):
        return [pose | {"quat": [value * (-1) ** n for value in pose["quat"]]} for n, pose in enumerate(path)]

    rig.grip()
    rig.headset.play(flipping(rig.headset.path(0.3)))
    assert np.abs(rig.wire() - HOME_DEG).max() < WIRE_DEG
    tool_axis = HOME.rotation[:, 2]
    rig.headset.play(flipping(rig.headset.path(2.3, turn=headset(*tool_axis) * math.radians(190))))
    rig.rest()
    poses = [tcp(row) for row in rig.wire()]
    turns_deg = np.degrees([a.displacement_to(b)[1] @ tool_axis for a, b in itertools.pairwise(poses)])
    assert turns_deg.min() > -0.01 and turns_deg.sum() == pytest.approx(190, abs=0.1)
    assert max(HOME.distance_to(pose)[0] for pose in poses) < 0.005
    assert_smooth(rig.wire())


def test_a_target_20_cm_out_of_reach_for_5_s_makes_no_chatter_and_the_arm_comes_straight_back(rig):
    rig.grip()
    rig.headset.move(1.8, shift=headset(forward=0.52))
    rig.cycles(5 * RATE_HZ)
    held = rig.wire()[-2 * RATE_HZ :]
    assert math.dist(HOME.position + np.array([0.52, 0, 0]), tcp(held[-1]).position) > 0.2
    travel_to_nowhere_deg = np.abs(np.diff(held, axis=0)).sum(axis=0) - np.abs(held[-1] - held[0])
    assert travel_to_nowhere_deg.max() < 0.05
    # The clutch has slipped, so the way back is from its target.
    ahead = rig.cycles(1).tcp_raw_target.position
    rig.headset.move(2, shift=headset(*(HOME.position - [ahead.x, ahead.y, ahead.z])))
    rig.cycles(RATE_HZ // 2)
    assert max(HOME.distance_to(tcp(rig.wire()[-1]))) < 0.001
    assert all(sample.qp_success for sample in list(rig.samples) if sample.qp_attempted)
    assert_smooth(rig.wire())


@pytest.mark.parametrize(("fault", "cause"), [({"bad_feedback": 1}, "feedback"), ({"disabled_joint": 3}, "enable")])
def test_bad_feedback_or_a_lost_enable_is_a_fault_that_stops_the_arm_and_clears_nothing(rig, controller, fault, cause):
    controller.inject(bad_feedback=0.5)
    rig.drive()
    assert not any(sample.control_fault for sample in list(rig.samples))
    broken_ns = time.monotonic_ns()
    controller.inject(**fault)
    assert cause in rig.sample_where(lambda sample: sample.control_fault, "the fault").fault
    assert rig.cycles(15).control_fault
    *targets, last = [entry.command for entry in controller.received(since_ns=broken_ns)]
    assert last == "set_arm_slow_stop" and set(targets) <= {"movej_canfd"}
    assert len(targets) <= LIMITS["feedback_timeout_s"] * RATE_HZ + 3
    controller.clear()
    rig.headset.speed_m_s = 0.0
    stopped_ns, stopped_deg = time.monotonic_ns(), controller.joints_deg
    assert_waits_for_a_new_press(rig, controller)
    assert np.abs(targets_deg(controller, stopped_ns) - stopped_deg).max() < WIRE_DEG
    assert not controller.received("clear_system_err", "set_joint_en_state", "set_joint_clear_err")


def test_a_modbus_call_that_fails_after_300_ms_is_counted_and_leaves_the_state_and_the_cycle(rig, controller):
    rig.drive()
    before = rig.cycles(1)
    controller.inject(modbus_delay_s=0.3, modbus_fails=True)
    rig.headset.right["trigger"] = 1.0
    failed = rig.sample_where(lambda sample: sample.gripper_failed, "the failure")
    assert failed.gripper_failure_count == before.gripper_failure_count + 1
    assert failed.gripper_state == before.gripper_state and not failed.control_fault
    (write,) = controller.received("write_single_register", since_ns=rig.since_ns)
    assert len(targets_deg(controller, write.time_ns)) > 10
    assert_usual_period([sample for sample in list(rig.samples) if sample.gripper_pending])


def test_a_is_ignored_while_grip_is_held_and_grip_aborts_homing(rig, controller):
    rig.grip()
    rig.headset.move(0.7, shift=headset(left=0.2))
    rig.rest()
    rig.cycles(3)
    away, pressed_ns = rig.wire()[-1], time.monotonic_ns()
    rig.headset.hold(0.15, buttons=A_DOWN)
    rig.headset.hold(0.15, grip=False)
    assert np.abs(targets_deg(controller, pressed_ns) - away).max() < WIRE_DEG

    rig.headset.play([{"buttons": A_UP}] * 5 + [{"buttons": A_DOWN}] * 15 + [{"grip": True}])
    assert_waits_for_a_new_press(rig, controller)
    assert 0.05 < tcp(rig.wire()[-1]).position[1] < 0.195
    assert_smooth(rig.wire())


def test_homing_a_blocked_arm_is_a_fault_that_stops_it(rig, controller):
    rig.grip()
    rig.headset.move(0.2, shift=headset(left=0.05))
    rig.rest()
    rig.headset.hold(0.1, grip=False)
    controller.inject(stuck=True)
    rig.headset.right["buttons"] = A_DOWN
    rig.sample_where(lambda sample: sample.source == sample.SOURCE_HOMING, "homing")
    rig.sample_where(lambda sample: sample.control_fault, "the fault")
    rig.cycles(10)
    assert [entry.command for entry in controller.received()][-2:] == ["movej_canfd", "set_arm_slow_stop"]
    homing = [sample for sample in list(rig.samples) if sample.source == sample.SOURCE_HOMING]
    assert len(homing) < 0.8 * RATE_HZ
    assert "see whether the arm is blocked" in rig.teleop.log.read_text()


def test_a_start_with_grip_held_past_a_joint_limit_and_outside_the_box_neither_moves_nor_snaps(tmp_path, ros_domain):
    start_deg = [0, 30, 0, 60, 0, 128.5, 0]
    at_limit_deg = [0, 30, 0, 60, 0, 128, 0]
    start_m = tcp(at_limit_deg).position
    box = RIG["workspace"] | {"min_m": [-0.9, 0.03, -0.5]}
    with (
        Rm75Controller(start_deg, generation=4) as controller,
        teleop_rig(tmp_path, ros_domain, workspace=box, limits=LIMITS, **on_controller(controller.port)) as rig,
    ):
        rig.headset.right["grip"] = True
        assert_waits_for_a_new_press(rig, controller)
        assert np.abs(targets_deg(controller) - at_limit_deg).max() < WIRE_DEG
        rig.headset.move(0.2, shift=headset(left=-0.03))
        rig.headset.move(0.6, shift=headset(left=0.09), turn=headset(left=-0.2))
        rig.cycles(RATE_HZ // 2)
        wire = targets_deg(controller)
    assert min(tcp(row).position[1] for row in wire) > -0.002 and wire[:, 5].max() <= 128
    assert tcp(wire[-1]).position - start_m == pytest.approx([0, 0.06, 0], abs=0.001)
    assert not any(entry.ignored for entry in controller.received())
    assert_smooth(wire)
