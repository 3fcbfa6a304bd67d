"""UDP packets in, the vendor's wire protocol and DDS samples out."""

import json
import math
import signal
import socket
import time

import numpy as np
import pytest
from act_lifecycle_msgs.msg import ActControlSample, XrController

from act_lifecycle.interfaces.codes import Source
from isolation import free_port, wait_for
from teleop_bench import HOME_DEG, RIG
from teleop_processes import RECEIVER, TELEOP, assert_usual_period, node_process, on_controller, targets_deg, teleop_rig
from xr_rm_sim.robots.rm75.controller import Rm75Controller

pytestmark = pytest.mark.slow

# The real entry point, with a cycle that raises once the arm has moved for a while.
BROKEN_TELEOP = """
from xr_rm_teleop.control import limiter
from xr_rm_teleop.nodes import single_arm_velocity_teleop
toward, steps = limiter.Limiter.toward, iter(range(60, -1, -1))
limiter.Limiter.toward = lambda *arguments, **options: 1 / next(steps) and toward(*arguments, **options)
single_arm_velocity_teleop.main()
"""


@pytest.fixture
def controller():
    with Rm75Controller(HOME_DEG) as controller:
        yield controller


@pytest.fixture
def rig(controller, tmp_path, ros_domain):
    with teleop_rig(tmp_path, ros_domain, **on_controller(controller.port)) as rig:
        yield rig


def test_sources_have_the_messages_numbers():
    assert all(getattr(ActControlSample, f"SOURCE_{source.name}") == source for source in Source)


def test_a_pick_and_the_way_home_reach_the_controller_exactly_as_the_samples_say(rig, controller):
    ready = rig.sample_where(lambda sample: sample.gripper_initialised, "the gripper to open")
    assert (ready.gripper_state, ready.action_valid, ready.arm, ready.simulated) == (1, False, "right_rm75", False)
    assert not controller.received("movej_canfd")
    rig.drive()
    controller.inject(modbus_delay_s=0.3)
    rig.headset.right["trigger"] = 1.0
    rig.sample_where(lambda sample: sample.gripper_state == 0, "the gripper to close")
    rig.headset.right["grip"] = False
    rig.sample_where(lambda sample: sample.source == sample.SOURCE_NONE, "the arm to hold")
    rig.headset.right["buttons"] = {"primary": True}
    rig.sample_where(lambda sample: sample.source == sample.SOURCE_HOMING, "homing")
    rig.sample_where(lambda sample: sample.source == sample.SOURCE_NONE, "the end of homing")

    samples, received = list(rig.samples), controller.received("movej_canfd")
    assert set(np.diff([sample.control_seq for sample in samples])) == {1}
    sent = [sample for sample in samples if sample.command_sent]
    on_wire = np.array([entry.joints_deg for entry in received])
    assert np.degrees([sample.q_target for sample in sent]) == pytest.approx(on_wire, abs=1.1e-3)
    assert on_wire[-1] == pytest.approx(HOME_DEG, abs=1.1e-3)
    assert not any(entry.ignored for entry in controller.received())
    for sample, entry in zip(sent, received, strict=True):
        assert sample.feedback_monotonic_ns <= sample.control_monotonic_ns < sample.action_monotonic_ns
        assert sample.control_monotonic_ns < entry.time_ns
    pressed = next(sample for sample in samples if sample.right_trigger == 1)
    assert (pressed.gripper_target, pressed.gripper_state, pressed.gripper_pending) == (0, 1, True)
    waiting = [sample for sample in samples if sample.gripper_pending and sample.gripper_target == 0]
    assert len(waiting) > 5 and all(sample.command_sent for sample in waiting)
    assert_usual_period(waiting)
    assert np.diff([sample.control_monotonic_ns for sample in waiting]).max() < 0.3e9


def test_a_silent_link_is_a_fault_queues_one_timeout_of_targets_and_mends_without_a_restart(rig, controller):
    rig.sample_where(lambda sample: sample.gripper_initialised, "the gripper to open")
    rig.drive()
    controller.inject(link_silent=True)
    silent_ns = time.monotonic_ns()
    fault = rig.sample_where(lambda sample: sample.control_fault, "the fault")
    assert "feedback" in fault.fault and not (fault.feedback_valid or fault.teleop_active)
    rig.headset.right["trigger"] = 1.0  # must not wait in the link, to close the fingers seconds later
    rig.sample_where(lambda sample: "no controller answers" in sample.fault, "an attempt to reconnect")
    rig.sample_where(lambda sample: sample.control_monotonic_ns > silent_ns + 5e9, "5 s of silence")
    assert all(sample.control_fault for sample in rig.samples if sample.control_seq >= fault.control_seq)
    controller.clear()
    mended = rig.sample_where(lambda sample: not sample.control_fault, "the link to mend")
    assert mended.right_grip and mended.control_fault_count == fault.control_fault_count
    time.sleep(0.2)
    backlog = [entry.command for entry in controller.received("movej_canfd", "set_arm_slow_stop", since_ns=silent_ns)]
    # 100 ms of targets, and the few that the controller had not yet read when it fell silent.
    assert backlog.count("movej_canfd") <= 9 + 3
    assert backlog[-1] == "set_arm_slow_stop"
    assert controller.register_writes()[-1] == (0x0103, [1000]) and not controller.received("clear_system_err")
    rig.drive()
    assert not any(entry.ignored for entry in controller.received("movej_canfd"))


def test_samples_flow_with_no_arm_and_a_gripper_that_fails_at_first_is_opened_by_trigger(tmp_path, ros_domain):
    port = free_port(socket.SOCK_STREAM)
    with teleop_rig(tmp_path, ros_domain, **on_controller(port)) as rig:
        alone = rig.sample_where(lambda s: "no controller" in s.fault and s.right_input_age_s < 0.1, "a sample")
        assert (alone.feedback_monotonic_ns, alone.feedback_age_s, alone.action_valid) == (-1, math.inf, False)
        controller = Rm75Controller(HOME_DEG, port=port, generation=4)
        controller.inject(modbus_fails=True)
        with controller:
            failed = rig.sample_where(lambda sample: sample.gripper_failed, "the failure")
            assert (failed.gripper_initialised, failed.gripper_state, failed.gripper_failure_count) == (False, 0, 1)
            controller.clear()
            rig.headset.right["trigger"] = 1.0
            assert rig.sample_where(lambda sample: sample.gripper_initialised, "the gripper").gripper_state == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "exception"])
def test_the_arm_is_told_to_stop_before_the_process_ends(controller, tmp_path, ros_domain, ending):
    program = ("-c", BROKEN_TELEOP) if ending == "exception" else TELEOP
    with teleop_rig(tmp_path, ros_domain, program, **on_controller(controller.port)) as rig:
        rig.sample_where(lambda sample: sample.gripper_initialised, "the gripper, whose opening shares the wire")
        rig.drive()
        if ending != "exception":
            rig.teleop.send_signal(ending)
            rig.receiver.send_signal(ending)
            assert rig.receiver.wait(10) == 0
        assert rig.teleop.wait(10) == (ending == "exception")
        assert ("ZeroDivisionError" in rig.teleop.log.read_text()) == (ending == "exception")
    assert [entry.command for entry in controller.received()][-2:] == ["movej_canfd", "set_arm_slow_stop"]


def test_bad_packets_bad_messages_and_a_flood_move_nothing_and_the_loop_keeps_its_rate(rig, controller):
    messages = rig.collect(XrController, "/xr/left_controller", 10)
    publisher = rig.peer.node.create_publisher(XrController, "/xr/right_controller", 10)
    rig.headset.left |= {"axis": [0.5, -3], "buttons": {"secondary": True}}
    message = wait_for(lambda: messages and messages[-1].secondary and messages[-1], "the left controller")
    assert (message.hand, list(message.axis), message.pose.position.y) == ("left", [0.5, -1], 1)

    rig.grip()
    moved = rig.headset.right | {"pos": [0.05, 1.05, 0]}
    changes = ({"quat": [0, 0, 0, 0]}, {"trigger": math.nan}, {"pos": [math.inf] * 3}, {"grip": "false"})
    bad = [*(json.dumps(moved | change).encode() for change in changes), json.dumps(moved).encode()[:-4]]
    good = json.dumps(rig.headset.right).encode()
    not_finite = XrController(grip=True)
    not_finite.pose.position.x = math.nan
    for burst in ([*bad * 4, b"x" * 60_000], [good] * 50, bad * 10):  # the last two are 10,000 a second
        first, began_s = len(rig.samples), time.monotonic()
        for index in range(200):
            for data in burst:
                rig.headset.udp.sendto(data, rig.headset.address)
            publisher.publish(not_finite)
            time.sleep(max(began_s + index * 0.005 - time.monotonic(), 0))
        assert_usual_period(rig.samples[first:])
    assert rig.cycles(5).teleop_active
    wire = targets_deg(controller)
    assert len(wire) > 150 and np.abs(wire - HOME_DEG).max() < 0.002
    assert 1 <= rig.receiver.log.read_text().count("dropped a packet") <= 5
    assert 1 <= rig.teleop.log.read_text().count("ignored a message") <= 5
    rig.drive()


def test_presses_that_queued_while_a_process_was_held_up_are_not_carried_out(tmp_path, ros_domain):
    with teleop_rig(tmp_path, ros_domain) as rig:
        for process in (rig.receiver, rig.teleop):
            rig.sample_where(lambda sample: sample.right_input_age_s < 0.05, "input")
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.05)
            rig.headset.hold(0.05, trigger=1.0)
            rig.headset.hold(0.25, trigger=0.0)
            process.send_signal(signal.SIGCONT)
            time.sleep(0.1)
            assert rig.sample_where(lambda sample: sample.right_input_age_s < 0.05, "input").gripper_target == 1
        assert rig.samples[-1].simulated


def test_a_misspelt_parameter_or_a_busy_port_ends_the_process_with_one_line(tmp_path, ros_domain):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        for name, program, parameters, text in (
            ("right_arm_teleop", TELEOP, RIG | {"postion_scale": 1}, "did you mean position_scale?"),
            ("udp_controller_receiver", RECEIVER, {"port": taken.getsockname()[1]}, "cannot listen on UDP"),
        ):
            with node_process(tmp_path, name, program, parameters) as process:
                assert process.wait(20) == 2
                (line,) = process.log.read_text().splitlines()
                assert text in line
