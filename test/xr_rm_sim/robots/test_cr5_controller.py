"""The emulated CR5 controller, through its sockets."""

import contextlib
import socket
import struct
import time

import numpy as np
import pytest

from xr_rm_sim.robots.cr5 import kinematics, wire
from xr_rm_sim.robots.cr5.controller import Cr5Controller
from xr_rm_sim.robots.cr5.firmware import Cr5Firmware
from xr_rm_sim.robots.servo import IdealPlant

HOME = (473, -141, 469, 180, 0, -90)


class Port:
    def __init__(self, connection):
        self.connection, self.file = connection, connection.makefile("rb")

    def send(self, text):
        self.connection.sendall(text.encode())

    def reply(self):
        return b"".join(iter(lambda: self.file.read(1) or b";", b";")).decode()

    def __call__(self, text):
        self.send(text)
        return self.reply().removesuffix(f",{text}")


@contextlib.contextmanager
def port(number):
    with socket.create_connection(("127.0.0.1", number), timeout=5) as connection:
        opened = Port(connection)
        with opened.file:
            yield opened


@contextlib.contextmanager
def enabled(**options):
    with Cr5Controller(**options) as arm, port(arm.port) as dashboard, port(arm.motion_port) as motion:
        assert dashboard("EnableRobot()") == "0,{}"
        yield arm, dashboard, motion


def until(condition):
    deadline_s = time.monotonic() + 5
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def newest_packet(arm):
    with port(arm.feedback_port) as feedback:
        return feedback.file.read(1440)


def test_kinematics_match_the_protocol_guides_example_and_invert():
    assert kinematics.flange(np.radians((0, 0, -90, 0, 90, 0))) == pytest.approx(kinematics.frame_of(HOME))
    random = np.random.default_rng(0)
    for _ in range(50):
        joints = np.radians((0, 0, -90, 0, 90, 0)) + random.uniform(-0.7, 0.7, 6)
        goal = kinematics.frame_of(kinematics.pose_of(kinematics.flange(joints)))
        assert kinematics.solve(goal, tuple(joints + random.uniform(-0.1, 0.1, 6))) == pytest.approx(joints, abs=1e-4)
    upright = kinematics.frame_of((0, 0, 0, 20, 90, 50))
    assert kinematics.frame_of(kinematics.pose_of(upright)) == pytest.approx(upright)


@pytest.mark.parametrize("replies", [True, False])
def test_servop_carries_rx_across_180_degrees_with_or_without_replies(replies):
    with enabled(servo_replies=replies) as (arm, _, motion):
        for rx in (179, 180, -179, -178):
            motion.send(f"ServoP(475,-141,469,{rx},0,-90)")
        motion.send("Sync()")
        assert [motion.reply()[:9] for _ in range(4 * replies + 1)] == ["0,{},Serv"] * 4 * replies + ["0,{},Sync"]
        packet = newest_packet(arm)
        assert struct.unpack_from("<6d", packet, 624) == pytest.approx((475, -141, 469, -178, 0, -90), abs=0.05)
        assert struct.unpack_from("<6d", packet, 432) == pytest.approx(arm.received("ServoP")[-1].joints_deg, abs=0.01)
        assert [entry.arguments[3] for entry in arm.received("ServoP")] == [179, 180, -179, -178]


def test_a_move_is_running_until_it_arrives_though_a_late_tick_skips_its_whole_plan():
    firmware = Cr5Firmware(np.radians((0, 0, -90, 0, 90, 0)), 3, 0.03, IdealPlant(), 0.0)
    firmware.handle(wire.Request.parse("EnableRobot()"), 0.0, on_motion_port=False)
    firmware.handle(wire.Request.parse("ServoJ(1,0,-90,0,90,0)"), 0.0, on_motion_port=True)
    firmware.advance(0.05)
    assert (firmware.mode, firmware.measured.joints_rad[0]) == (wire.RUNNING, 0)
    firmware.advance(1.0)
    assert (firmware.mode, np.degrees(firmware.measured.joints_rad[0])) == (wire.IDLE, pytest.approx(1))


def test_bad_requests_get_the_protocols_codes_and_move_nothing():
    with enabled() as (arm, dashboard, motion):
        assert dashboard("robotmode()") == "0,{5}"
        assert dashboard("Dance()") == dashboard("ServoP(473,-141,469,180,0,-90)") == "-10000,{}"
        assert dashboard("SpeedFactor(101)") == "-40001,{}"
        assert motion("ServoP(1,2,3)") == "-20000,{}"
        assert motion("ServoP(473,nan,469,180,0,-90)") == "-30002,{}"
        assert motion("ServoP(2000,0,0,180,0,-90)") == motion("ServoP(473,100,469,180,0,-90)") == "-1,{}"
        dashboard("DisableRobot()")
        assert motion("ServoP(474,-141,469,180,0,-90)") == "-1,{}"
        reasons = [entry.ignored for entry in arm.received("ServoP")[-3:]]
        assert ("out of reach" in reasons[0], "jumps" in reasons[1], "not enabled" in reasons[2]) == (True,) * 3
        assert arm.joints_deg == pytest.approx((0, 0, -90, 0, 90, 0))


def test_movj_reaches_a_tools_goal_and_resetrobot_stops_it_short():
    with enabled() as (arm, dashboard, motion):
        dashboard("SetTool(1,{0,0,100,0,0,0})")
        dashboard("Tool(1)")
        assert motion("MovJ(473,-100,369,180,0,-90)") == motion("Sync()") == "0,{}"
        assert struct.unpack_from("<3d", newest_packet(arm), 624) == pytest.approx((473, -100, 369), abs=0.05)
        start_deg = arm.joints_deg[0]
        motion("MovJ(473,300,369,180,0,-90,SpeedJ=10)")
        until(lambda: arm.joints_deg[0] > start_deg + 0.01)
        dashboard("ResetRobot()")
        until(lambda: arm.mode == 5)
        assert arm.joints_deg[0] < arm.received("MovJ")[-1].joints_deg[0] - 10


def test_an_alarm_needs_clearing_and_then_enabling():
    with enabled() as (arm, dashboard, _):
        arm.inject(system_error=22)
        packet = newest_packet(arm)
        assert (packet[24], packet[1026], packet[1029]) == (9, 0, 1)
        assert dashboard("GetErrorID()") == "0,{[[22],[],[],[],[],[],[]]}"
        steps = ["EnableRobot()", "ClearError()", "RobotMode()", "EnableRobot()", "RobotMode()"]
        assert [dashboard(step) for step in steps] == ["-1,{}", "0,{}", "0,{4}", "0,{}", "0,{5}"]


def test_after_an_alarm_targets_only_queue_and_continue_runs_them():
    with enabled() as (arm, dashboard, motion):
        assert {dashboard(step) for step in ("EmergencyStop()", "ClearError()", "EnableRobot()")} == {"0,{}"}
        assert motion("ServoJ(2,0,-90,0,90,0)") == "0,{}"
        time.sleep(0.15)
        assert (newest_packet(arm)[1014], arm.mode, arm.joints_deg[0]) == (0, 5, 0)
        assert dashboard("Continue()") == "0,{}"
        until(lambda: arm.joints_deg[0] > 1.99)


def test_the_gripper_moves_gradually_and_slow_modbus_holds_up_only_its_own_connection():
    with enabled() as (arm, dashboard, motion):
        assert dashboard("GetHoldRegs(0,514,1)") == "-1,{}"
        masters = [dashboard("ModbusCreate(127.0.0.1,60000,1,1)") for _ in range(6)]
        assert masters == ["0,{0}", "0,{1}", "0,{2}", "0,{3}", "0,{4}", "-1,{}"]
        assert dashboard("SetHoldRegs(0,256,1,1)") == dashboard("SetHoldRegs(0,259,1,{900},U16)") == "0,{}"
        until(lambda: dashboard("GetHoldRegs(0,513,2,U16)") == "0,{1,900}")
        assert len(arm.received("GetHoldRegs")) > 2
        assert arm.register_writes() == [(256, [1]), (259, [900])]
        arm.inject(modbus_delay_s=10)
        dashboard.send("GetHoldRegs(0,514,1)RobotMode()")
        assert motion("ServoP(474,-141,469,180,0,-90)") == "0,{}"
        assert not arm.received("RobotMode")


@pytest.mark.parametrize("chunk_bytes", [1439, 4321])
def test_feedback_cut_anywhere_loses_no_byte(chunk_bytes):
    with Cr5Controller() as arm:
        arm.inject(feedback_chunk_bytes=chunk_bytes)
        with port(arm.feedback_port) as feedback:
            pieces = [feedback.connection.recv(1 << 20) for _ in range(4)]
    assert {len(piece) % chunk_bytes for piece in pieces} == {0}
    stream = b"".join(pieces)
    magic = {struct.unpack_from("<Q", stream, start + 48)[0] for start in range(0, len(stream) - 1439, 1440)}
    assert magic == {0x0123456789ABCDEF}


def test_a_silent_link_keeps_its_backlog_and_a_dropped_one_closes():
    with enabled() as (arm, dashboard, _):
        arm.inject(link_silent=True)
        dashboard.send("RobotMode()")
        time.sleep(0.05)
        assert not arm.received("RobotMode")
        arm.clear()
        assert dashboard.reply() == "0,{5},RobotMode()"
        arm.disconnect()
        assert dashboard.file.read(1) == b""


def test_a_v4_controller_has_no_motion_port():
    with Cr5Controller(generation=4) as arm, port(arm.port) as dashboard:
        assert (dashboard("ResetRobot()"), dashboard("Stop()")) == ("-10000,{}", "0,{}")
        with pytest.raises(ConnectionRefusedError), port(arm.motion_port):
            pass
