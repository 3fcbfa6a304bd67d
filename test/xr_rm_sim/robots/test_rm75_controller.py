"""The emulated controller, through the real Robotic_Arm SDK."""

import math
import socket
import time
from types import SimpleNamespace

import numpy as np
import pytest
from Robotic_Arm import rm_robot_interface as sdk

from isolation import free_port, wait_for
from xr_rm_sim.robots.rm75 import wire as rm75_wire
from xr_rm_sim.robots.rm75.controller import Rm75Controller
from xr_rm_sim.robots.servo import Servo
from xr_rm_teleop.robots.rm75.sdk import listen, ready_sdk

HOME = [0, 30, 0, 60, 0, 90, 0]
# One for every test: the SDK listens on five feedback ports at most, and frees none when an arm is deleted.
FEEDBACK_PORT = free_port()


@pytest.fixture
def arm():
    ready_sdk()
    return sdk.RoboticArm()


@pytest.fixture
def rig(request, arm):
    generation = getattr(request, "param", 3)
    packets = []

    def keep(state):
        status = state.joint_status
        packets.append(
            SimpleNamespace(
                code=state.errCode,
                joints=list(status.joint_position),
                enabled=list(status.joint_en_flag),
                errors=list(state.err.err)[: state.err.err_len],
            )
        )

    with Rm75Controller(HOME, generation=generation) as controller:
        assert arm.rm_create_robot_arm("127.0.0.1", controller.port).id > 0
        listen(arm, keep)
        assert arm.rm_set_realtime_push(sdk.rm_realtime_push_config_t(1, True, FEEDBACK_PORT, -1, "127.0.0.1")) == 0
        wait_for(lambda: packets, "feedback")
        yield SimpleNamespace(controller=controller, packets=packets, generation=generation)
        arm.rm_delete_robot_arm()


def send(arm, joint1_deg):
    assert arm.rm_movej_canfd([joint1_deg, *HOME[1:]], False) == 0


def open_modbus(arm, generation):
    """Returns a write and a read of one register."""
    if generation == 3:
        assert arm.rm_set_modbus_mode(1, 115200, 20) == 0

        def place(address):
            return sdk.rm_peripheral_read_write_params_t(1, address, 1, 1)

        return (
            lambda address, value: arm.rm_write_registers(place(address), list(divmod(value, 256))),
            lambda address: arm.rm_read_holding_registers(place(address))[1],
        )
    assert arm.rm_set_tool_rs485_mode(0, 115200) == 0
    return (
        lambda address, value: arm.rm_write_modbus_rtu_registers(
            sdk.rm_modbus_rtu_write_params_t(address, 1, 1, 1, [value])
        ),
        lambda address: arm.rm_read_modbus_rtu_holding_registers(sdk.rm_modbus_rtu_read_params_t(address, 1, 1, 1))[1][
            0
        ],
    )


@pytest.mark.parametrize("rig", [3, 4], indirect=True)
def test_the_sdk_streams_targets_and_sees_the_arm_follow(arm, rig):
    assert arm.rm_get_robot_info()[1]["robot_controller_version"] == rig.generation
    for angle in range(1, 21):
        send(arm, angle)
    wait_for(lambda: abs(rig.packets[-1].joints[0] - 20) < 0.002, "the arm to arrive")
    assert any(1 < packet.joints[0] < 19 for packet in rig.packets)
    assert [entry.joints_deg[0] for entry in rig.controller.received("movej_canfd")] == list(range(1, 21))
    assert arm.rm_set_arm_slow_stop() == arm.rm_set_arm_stop() == arm.rm_set_tool_voltage(3) == 0
    assert arm.rm_get_current_arm_state()[1]["joint"] == pytest.approx([20, *HOME[1:]], abs=0.01)


def test_a_jump_is_ignored_and_the_log_says_why(arm, rig):
    send(arm, 11)
    send(arm, -1)
    wait_for(lambda: rig.controller.joints_deg[0] < -0.99, "the second target")
    assert [entry.ignored for entry in rig.controller.received("movej_canfd")] == [
        "joint 1 jumps 11.00 degrees, limit 10.00",
        "",
    ]
    assert max(packet.joints[0] for packet in rig.packets) <= 0


@pytest.mark.parametrize("rig", [3, 4], indirect=True)
def test_the_gripper_takes_time_and_a_failed_write_moves_nothing(arm, rig):
    write, read = open_modbus(arm, rig.generation)
    time.sleep(0.2)
    assert write(0x0103, 0) == 0 and read(0x0202) == 500, "a target is ignored before initialisation"
    started_s = time.monotonic()
    assert write(0x0100, 1) == 0
    wait_for(lambda: read(0x0202) == 1000, "the fingers to open")
    assert time.monotonic() - started_s > 0.24
    rig.controller.inject(modbus_fails=True)
    assert write(0x0103, 0) == 1
    rig.controller.inject(modbus_fails=False, modbus_delay_s=0.1)
    started_s = time.monotonic()
    assert write(11, 200) == 0
    assert time.monotonic() - started_s > 0.1
    assert rig.controller.opening == 1
    assert rig.controller.register_writes() == [(0x0103, [0]), (0x0100, [1]), (0x0103, [0]), (11, [200])]


def test_a_silent_link_delivers_its_backlog_later(arm, rig):
    rig.controller.inject(link_silent=True)
    for angle in range(5):
        send(arm, angle)
    time.sleep(0.2)
    count = len(rig.packets)
    time.sleep(0.1)
    assert len(rig.packets) == count
    assert not rig.controller.received("movej_canfd")
    rig.controller.clear()
    wait_for(lambda: len(rig.controller.received("movej_canfd")) == 5 and len(rig.packets) > count, "the backlog")


def test_faults_show_in_the_feedback(arm, rig):
    controller, packets = rig.controller, rig.packets
    controller.inject(bad_feedback=1)
    wait_for(lambda: packets[-1].code == -3, "a bad packet")
    controller.inject(bad_feedback=0, disabled_joint=4, system_error=0x100D)
    wait_for(lambda: packets[-1].errors == [0x100D, 0x1010] and not packets[-1].enabled[3], "the errors")
    send(arm, 1)
    assert arm.rm_clear_system_err() == 0
    assert controller.received("movej_canfd")[0].ignored == "the arm is halted"
    wait_for(lambda: packets[-1].errors == [0x1010], "one error to clear")
    controller.inject(disabled_joint=0, sag_rad=0.02, stuck=True)
    send(arm, -2)
    wait_for(lambda: abs(packets[-1].joints[0] - math.degrees(0.02)) < 0.002, "sag without motion")


def test_junk_is_logged_and_the_controller_goes_on():
    with Rm75Controller() as controller, socket.create_connection(("127.0.0.1", controller.port), 5) as link:
        link.sendall(b'\xff{\r\n[]\r\n{"command":"movej_canfd","joint":[1]}\r\n{"command":"get_joint_degree"}\r\n')
        assert b"joint_degree" in link.recv(1000)
        wait_for(lambda: len(controller.received()) == 4, "the log")
        assert [bool(entry.ignored) for entry in controller.received()] == [True, True, True, False]


@pytest.mark.parametrize("lag_s", [0.01, 0.08, 0.7])
def test_the_servo_trails_a_steady_motion_by_its_lag(lag_s):
    servo = Servo([0.0], max_speed_rad_s=3, now_s=0)
    for now_s in np.arange(0, 2, 0.001):
        servo.command((now_s,), now_s)
        servo.advance(now_s, lag_s)
    assert now_s - servo.position[0] == pytest.approx(lag_s, abs=0.001)


def test_the_reported_flange_pose_matches_the_sdks_kinematics():
    joints_deg = [10, 20, 30, 40, 50, 60, 70]
    algo = sdk.Algo(sdk.rm_robot_arm_model_e.RM_MODEL_RM_75_E, sdk.rm_force_type_e.RM_MODEL_RM_B_E)
    pose = rm75_wire.waypoint(np.radians(joints_deg), "B")
    reported = [value / 1e6 for value in pose["position"]] + [value / 1e3 for value in pose["euler"]]
    assert reported == pytest.approx(algo.rm_algo_forward_kinematics(joints_deg, 1), abs=1e-3)


def test_a_request_that_has_been_answered_is_in_the_log(rig, arm, monkeypatch):
    answer = rig.controller._answer

    def answer_and_lose_the_core(*request):
        ignored = answer(*request)
        time.sleep(0.1)
        return ignored

    monkeypatch.setattr(rig.controller, "_answer", answer_and_lose_the_core)
    assert arm.rm_set_arm_slow_stop() == 0
    assert rig.controller.received("set_arm_slow_stop")
