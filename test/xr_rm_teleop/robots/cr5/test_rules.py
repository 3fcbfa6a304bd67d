"""The CR5's model, settings, wire format, singularities and analog gripper, with no sockets."""

import struct

import numpy as np
import pytest

from act_dataset.gripper import asks_to_open
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from cr5_teleop import CR5
from teleop_bench import Bench, headset, rig_settings
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_sim.robots.cr5 import kinematics as cr5_kinematics
from xr_rm_sim.robots.cr5.firmware import Cr5Firmware
from xr_rm_sim.robots.servo import IdealPlant
from xr_rm_teleop.control.cycle import ControlCycle
from xr_rm_teleop.control.geometry import from_rpy_deg, to_rpy_deg
from xr_rm_teleop.control.gripper import GripperWorker
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.runs.action_queue import JOINTS, Chunk
from xr_rm_teleop.control.runs.rules import Open
from xr_rm_teleop.robots.cr5.model import cr5_clearances, cr5_urdf
from xr_rm_teleop.robots.cr5.protocol import FeedbackStream, Reply, ReplyStream
from xr_rm_teleop.robots.devices import GripperError, Opening

MS = 1_000_000


def packet(joint1_deg, controller_ms=0):
    joints = np.radians([joint1_deg, 0, -90, 0, 90, 0])
    return bytes(Cr5Firmware(joints, 3, 0.03, IdealPlant(), 0).feedback(controller_ms / 1000))


def joint1s(reports):
    return [round(float(np.degrees(report.q[0]))) for report in reports]


def test_the_urdf_gives_the_makers_example_poses():
    kinematics = Kinematics(cr5_urdf())
    bent = kinematics.forward(np.radians([0, 0, -90, 0, 90, 0]))
    assert bent.position == pytest.approx([0.473, -0.141, 0.469])
    assert bent.rotation == pytest.approx(from_rpy_deg(-180, 0, -90))
    assert kinematics.forward(np.zeros(6)).position == pytest.approx([0, -0.246, 1.047])


def test_the_urdf_agrees_with_the_dh_table_and_the_clearances_with_its_jacobian():
    kinematics, ratios = Kinematics(cr5_urdf(0.2)), []
    for q in np.random.default_rng(0).uniform(-2.7, 2.7, (30, 6)):
        tcp, flange = kinematics.forward(q), cr5_kinematics.flange(q)
        assert tcp.position == pytest.approx((flange @ [0, 0, 0.2, 1])[:3])
        assert tcp.rotation == pytest.approx(flange[:3, :3])
        columns = [np.concatenate(tcp.displacement_to(kinematics.forward(q + step))) for step in 1e-7 * np.eye(6)]
        ratios.append(np.linalg.det(np.array(columns) / 1e-7) / np.prod(list(cr5_clearances(q).values())))
    assert ratios == pytest.approx([ratios[0]] * 30, rel=0.01)


def test_angles_survive_the_wire_at_the_wrap_and_at_a_pitch_of_90():
    edges = [(180, 0, -90), (-179.999, 0.5, 180), (30, 90, 10), (-70, -90, 120)]
    for angles in [*edges, *np.random.default_rng(0).uniform(-180, 180, (50, 3))]:
        rotation = from_rpy_deg(*angles)
        assert from_rpy_deg(*np.round(to_rpy_deg(rotation), 4)) == pytest.approx(rotation, abs=1e-5)


def test_feedback_may_be_split_or_joined_at_any_byte():
    data = packet(1) + packet(2) + packet(3)
    for cut in range(len(data) + 1):
        stream = FeedbackStream()
        assert joint1s(stream.feed(data[:cut], 0) + stream.feed(data[cut:], 0)) == [1, 2, 3]
    stream = FeedbackStream()
    assert joint1s([report for byte in data for report in stream.feed(bytes([byte]), 0)]) == [1, 2, 3]


def test_feedback_resumes_after_bytes_that_are_no_packet():
    not_a_number = bytearray(packet(7))
    struct.pack_into("<d", not_a_number, 432, float("nan"))
    for rubbish in (packet(7)[20:], packet(7)[700:], bytes(5000), bytes(not_a_number)):
        assert joint1s(FeedbackStream().feed(rubbish + packet(1) + packet(2), 0)) == [1, 2]


def test_feedback_that_was_held_up_is_stamped_as_old():
    stream = FeedbackStream()
    stream.feed(packet(0, 5000), 100 * MS)
    late = stream.feed(packet(0, 5008) + packet(0, 5016), 400 * MS)
    assert [report.measured_ns / MS for report in late] == pytest.approx([108, 116], abs=0.1)
    for controller_ms, arrived_ms in ((9_000_000, 408), (20, 416)):  # its clock is set forward, then back
        assert stream.feed(packet(0, controller_ms), arrived_ms * MS)[0].measured_ns == arrived_ms * MS


def test_replies_may_be_split_anywhere_and_hold_braces():
    data = b"0,{1,2,731},GetHoldRegs(0,512,3,U16);-1,{},SetHoldRegs(0,259,1,{5},U16);\n0,{[[-2],[]]},GetErrorID();"
    wanted = [Reply(0, (1, 2, 731), "getholdregs"), Reply(-1, (), "setholdregs"), Reply(0, (-2,), "geterrorid")]
    for cut in range(len(data)):
        stream = ReplyStream()
        assert stream.feed(data[:cut]) + stream.feed(data[cut:]) == wanted


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"driver": "realman"}, "use dobot or mock"),
        ({"variant": "B"}, "no variants"),
        ({"control_rate_hz": 90}, "30 ms"),
        ({"home_deg": [0] * 7}, "give 6"),
        ({"gripper": {"model": "omnipicker"}}, "dh_ag95 or none"),
        ({"gripper": {"model": "dh_ag95", "open": ["0x0103=0"]}}, "two values of one register"),
    ],
)
def test_settings_that_do_not_fit_a_cr5_are_refused(changes, cause):
    with pytest.raises(Refusal, match=cause):
        rig_settings(**CR5 | changes)


class Fingers:
    """They hold something that keeps them 0.4 open."""

    target, fails = 0.7, False

    def move(self, opening):
        self.target = opening

    def measure(self):
        if self.fails:
            raise GripperError("no answer")
        return Opening(max(self.target, 0.4), 5)


def cr5_bench(start_deg=CR5["home_deg"]):
    bench = Bench(start_deg, **CR5, gripper={"model": "dh_ag95"})
    bench.fingers = Fingers()
    bench.gripper = GripperWorker(bench.fingers, bench.said.append)
    bench.cycle = ControlCycle(
        bench.settings, bench.kinematics, bench.arm, bench.gripper, bench.clock, bench.said.append
    )
    bench.gripper.work(0)
    return bench


def open_run(bench):
    bench.cycle.arbiter.runs.request_queue.put(request := Open(Source.REPLAY, JOINTS, np.zeros(0)))
    bench.hold()
    return request.run_id.result(0)


def act(bench, run_id, joints_deg, gripper):
    chunk = Chunk(run_id, JOINTS, np.array([bench.now_ns]), np.radians(joints_deg), np.array([gripper]))
    bench.cycle.arbiter.runs.request_queue.put(chunk)
    bench.cycle.arbiter.runs.request_queue.put(Chunk(run_id, JOINTS, np.zeros(0), np.zeros(0), np.zeros(0)))
    return bench.hold()[0]


def test_the_stick_moves_the_gripper_gradually_but_not_when_held_from_the_start():
    bench = cr5_bench()
    assert bench.hold(0.2, axis=(-1.0, 0.0))[-1].gripper.target == 0.7
    assert bench.hold(0.2, axis=(0.5, 0.9))[-1].gripper.target == 0.7
    targets = [outcome.gripper.target for outcome in bench.hold(1.1, axis=(-1.0, 0.0))]
    assert np.diff(targets[:20]) == pytest.approx([-0.03] * 19) and targets[-1] == 0
    assert bench.hold(1.1, axis=(1.0, 0.0))[-1].gripper.target == 1


def test_the_state_is_measured_and_trigger_opens_fingers_that_hold_something():
    bench = cr5_bench()
    for target, state in ((1, 1), (0, 0.4), (1, 1)):
        bench.press("trigger")
        bench.gripper.work(0)
        status = bench.gripper.status
        assert (status.target, status.state, status.measured_ns, status.pending) == (target, state, 5, False)


def test_a_run_sets_any_opening_and_ends_when_the_opening_is_unknown():
    bench = cr5_bench()
    assert act(bench, open_run(bench), CR5["home_deg"], 0.62).gripper.target == 0.62
    bench.fingers.fails = True
    bench.gripper.work(0)
    bench.gripper.work(0)
    status = bench.hold()[0].gripper
    assert (status.failure_count, status.initialised, bench.cycle.arbiter.runs.end) == (1, False, "the gripper failed")


def test_no_source_takes_the_arm_through_a_singularity():
    bench = cr5_bench()
    run_id = open_run(bench)
    goals = [[0, 0, -90, 0, joint5, 0] for joint5 in np.linspace(90, -40, 120)]
    joint5_deg = [np.degrees(act(bench, run_id, goal, 0.7).q_target[4]) for goal in goals]
    assert 5 <= min(joint5_deg) < 7

    bench = cr5_bench([0, 0, -90, 0, -40, 0])
    bench.press("primary")
    assert bench.has_said("the way home meets the wrist's singularity") and not bench.arm.received

    bench = cr5_bench()
    bench.press("grip")
    bench.move(2, shift=headset(forward=-0.9))
    assert 0.08 < min(abs(each) for sent in bench.arm.received for each in cr5_clearances(sent.q).values()) < 0.15


def test_trigger_closes_exactly_the_gripper_that_everything_else_calls_open(tmp_path):
    [arm] = load_rig(RigOptions(use_sim=True, rig="cr5"), tmp_path).arms.values()
    for target in np.arange(101) / 100:
        gripper = GripperWorker(Fingers(), print, arm.gripper_open_from)
        gripper.request(target)
        gripper.work(0)
        assert gripper.toggle().target == (0 if asks_to_open(target) else 1)
