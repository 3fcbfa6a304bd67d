"""What is particular to the RM75's drivers, through the real SDK. The contract tests hold the rest."""

import contextlib
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from driven_arm import on_rm75
from isolation import wait_for
from teleop_bench import HOME_DEG, rig_settings
from teleop_processes import on_controller
from xr_rm_sim.robots.rm75.controller import Rm75Controller
from xr_rm_teleop.control.geometry import ORIGIN
from xr_rm_teleop.robots.devices import Command, GripperError
from xr_rm_teleop.robots.drivers import open_devices


def command(first_joint_deg):
    return Command(np.radians([first_joint_deg, *HOME_DEG[1:]]), ORIGIN)


@contextlib.contextmanager
def devices(port, **changes):
    settings = rig_settings(**on_rm75(port), **changes)
    arm, gripper = open_devices(settings, print)
    with contextlib.closing(arm):
        yield arm, gripper


@contextlib.contextmanager
def connected(generation=3, **changes):
    with Rm75Controller(HOME_DEG, generation=generation) as controller, devices(controller.port, **changes) as opened:
        wait_for(lambda: not opened[0].link_problem, "the connection")
        yield controller, *opened


def test_targets_go_out_in_low_follow():
    with connected() as (controller, arm, _):
        assert arm.send(command(1.5))
        [sent] = wait_for(lambda: controller.received("movej_canfd"), "the target")
    assert sent.request["follow"] is False


@pytest.mark.parametrize("generation", [3, 4])
@pytest.mark.parametrize(
    ("model", "last_writes"),
    [
        ("dh_ag95", [(0x0100, [1]), (0x0101, [30]), (0x0103, [1000]), (0x0103, [0])]),
        ("inspire_eg2", [(11, [500]), (12, [200]), (10, [1000]), (10, [0])]),
        ("omnipicker", [(10, [255]), (15, [1]), (10, [0]), (15, [1])]),
        ("changingtek", [(0x0102, [0, 0]), (0x0108, [1]), (0x0102, [0, 9000]), (0x0108, [1])]),
    ],
)
@pytest.mark.slow
def test_the_gripper_is_set_up_once_and_moved_with_its_generations_calls(generation, model, last_writes):
    with connected(generation, gripper={"model": model, "tool_voltage_v": 24}) as (controller, _, gripper):
        gripper.move(1.0)
        gripper.move(0.0)
        assert controller.register_writes()[-4:] == last_writes
        assert not controller.received("set_tool_voltage")


def test_a_set_up_that_failed_is_made_again(monkeypatch):
    monkeypatch.setattr("xr_rm_teleop.robots.gripper_power._RETRY_FOR_S", 0)
    with connected() as (controller, _, gripper):
        controller.inject(modbus_fails=True)
        with pytest.raises(GripperError, match="no acknowledgement"):
            gripper.move(1.0)
        controller.clear()
        gripper.move(1.0)
        assert [address for address, _ in controller.register_writes()] == [0x100, 0x100, 0x101, 0x103]


@pytest.mark.slow
def test_tool_power_is_switched_on_and_waited_for_and_a_missed_first_write_is_repeated():
    with connected(gripper={"model": "dh_ag95", "tool_voltage_v": 24}) as (controller, _, gripper):
        controller.inject(tool_power_off=True)
        time.sleep(0.05)
        gripper.move(0.0)
        assert [entry.request["voltage_type"] for entry in controller.received("set_tool_voltage")] == [3]
        assert [address for address, _ in controller.register_writes()] == [0x100, 0x100, 0x101, 0x103]
        wait_for(lambda: controller.opening == 0, "the fingers to close")


def test_tool_power_that_is_off_is_named_and_never_switched_on_unasked(monkeypatch):
    monkeypatch.setattr("xr_rm_teleop.robots.gripper_power._RETRY_FOR_S", 0)
    with connected() as (controller, _, gripper):
        controller.inject(tool_power_off=True)
        with pytest.raises(GripperError, match=r"tool power is off: set gripper\.tool_voltage_v"):
            gripper.move(1.0)
        assert not controller.received("set_tool_voltage")


@pytest.mark.slow
@pytest.mark.parametrize("gripper_settings", [{"model": "dh_ag95"}, {"model": "changingtek", "ready": "0x0100=1"}])
def test_a_gripper_that_lost_its_set_up_with_its_power_fails_once_and_is_set_up_again(gripper_settings, monkeypatch):
    monkeypatch.setattr("xr_rm_sim.robots.gripper.POWER_UP_S", 0.01)
    with connected(gripper=gripper_settings) as (controller, _, gripper):
        gripper.move(1.0)
        controller.inject(tool_power_off=True)
        wait_for(lambda: not controller._firmware.gripper.answers, "the loss of power")
        controller.clear()
        controller._firmware.gripper.write(0, [])  # the write that it misses after power-up
        with pytest.raises(GripperError, match="lost its set-up"):
            gripper.move(0.0)
        gripper.move(0.0)
        assert controller.register_writes().count((0x0100, [1])) == 2


def test_old_firmware_is_named_and_the_firewall_is_not_blamed():
    with Rm75Controller(HOME_DEG) as controller:
        controller.inject(old_firmware=True)
        with devices(controller.port) as (arm, _):
            wait_for(lambda: "firmware V1.6.5" in arm.link_problem and "1.6.7" in arm.link_problem, "the refusal")


def test_simulation_mode_is_a_fault_at_the_start_and_when_it_is_chosen_later(monkeypatch):
    monkeypatch.setattr("xr_rm_teleop.robots.rm75.arm._RUN_MODE_EVERY_S", 0.05)
    with Rm75Controller(HOME_DEG) as controller:
        controller.inject(simulation_mode=True)
        with devices(controller.port) as (arm, _):
            wait_for(lambda: not arm.link_problem, "the connection")
            assert "simulation mode" in arm.read().error and not arm.send(command(1))
            controller.clear()
            wait_for(lambda: not arm.read().error, "the real mode")
            controller.inject(simulation_mode=True)
            wait_for(lambda: "simulation mode" in arm.read().error, "the fault")


def test_a_target_past_the_controllers_own_limit_is_not_sent_but_the_way_back_is():
    with Rm75Controller([0, 30, 0, 60, 0, 90, 0]) as controller:
        controller.inject(joint_limit_deg=88)
        with devices(controller.port) as (arm, _):
            wait_for(lambda: not arm.link_problem, "the connection")
            assert not arm.send(Command(np.radians([0, 30, 0, 60, 0, 91, 0]), ORIGIN))
            assert "joint6 has reached the limit of 88 degrees" in arm.read().error
            assert arm.send(Command(np.radians([0, 30, 0, 60, 0, 89, 0]), ORIGIN)) and not arm.read().error
            [sent] = wait_for(lambda: controller.received("movej_canfd"), "the target")
            assert not sent.ignored


def test_a_stop_that_is_refused_in_an_error_state_leaves_the_link_up_and_the_error_in_view():
    with connected() as (controller, arm, _):
        controller.inject(system_error=0x100D)
        wait_for(lambda: arm.read().error, "the error")
        since_ns = time.monotonic_ns()
        for count in (1, 2):
            arm.stop()
            wait_for(lambda: len(controller.received("set_arm_slow_stop")) >= count, "the stop")  # noqa: B023
        assert not controller.received("get_arm_software_info", since_ns=since_ns)
        assert not arm.link_problem and "collision" in arm.read().error


def test_a_controller_that_takes_one_connection_still_drives_arm_and_gripper():
    with Rm75Controller(HOME_DEG) as controller:
        controller.inject(single_connection=True)
        with devices(controller.port) as (arm, gripper):
            wait_for(lambda: not arm.link_problem, "the connection")
            gripper.move(0.0)
            assert arm.send(command(1))
            wait_for(lambda: controller.opening == 0 and controller.joints_deg[0] > 0.99, "both to move")


def test_targets_and_a_stop_overtake_a_slow_modbus_call():
    with connected() as (controller, arm, gripper):
        gripper.move(1.0)
        controller.inject(modbus_delay_s=0.45)
        closing = threading.Thread(target=gripper.move, args=(0.0,))
        closing.start()
        wait_for(lambda: controller.register_writes()[-1] == (0x0103, [0]), "the write")
        assert arm.send(command(1))
        arm.stop()
        wait_for(lambda: len(controller.received("movej_canfd", "set_arm_slow_stop")) == 2, "target and stop")
        assert closing.is_alive()
        closing.join()


def test_bad_feedback_packets_are_dropped_and_errors_are_named():
    with connected() as (controller, arm, _):
        controller.inject(bad_feedback=0.5)
        for _ in range(60):
            assert np.degrees(arm.read().q) == pytest.approx(HOME_DEG, abs=2e-3)
            time.sleep(0.003)
        controller.inject(disabled_joint=3)
        wait_for(lambda: "enable" in arm.read().error, "the lost enable")
        controller.inject(disabled_joint=0, system_error=0x100D)
        wait_for(lambda: "0x100d (collision" in arm.read().error, "the collision")


@pytest.mark.slow
def test_a_link_that_drops_again_and_again_always_comes_back(monkeypatch):
    monkeypatch.setattr("xr_rm_teleop.robots.reconnecting._FIRST_RETRY_S", 0.02)
    with connected() as (controller, arm, _):
        for count in range(2, 50):
            controller.disconnect()
            wait_for(lambda: not arm.send(command(0)), "a send to fail")
            arm.stop()
            wait_for(lambda: len(controller.received("set_arm_slow_stop")) >= count - 1, "reconnection")  # noqa: B023
            wait_for(lambda: not arm.link_problem, "the link")


def test_an_arm_of_another_variant_is_refused():
    with Rm75Controller(variant="6F") as controller, devices(controller.port) as (arm, gripper):
        wait_for(lambda: "is an RM_75 6F, not an RM_75 B" in arm.link_problem, "the refusal")
        assert not arm.send(command(0))
        with pytest.raises(GripperError, match="not connected"):
            gripper.move(1.0)


def test_an_arm_that_comes_on_after_more_attempts_than_the_sdk_has_handles_is_found():
    with socket.create_server(("127.0.0.1", 0)) as booting, devices(port := booting.getsockname()[1]) as (arm, _):
        booting.settimeout(10)
        for _ in range(6):
            booting.accept()[0].close()
        booting.close()
        with Rm75Controller(port=port):
            wait_for(lambda: not arm.link_problem, "the connection")


# The C library's last act is a sleep, which widens the moment between Python's end and the process's.
LINGERS_AT_EXIT = """
import ctypes, sys, time
from xr_rm_teleop.robots.rm75.arm import RealManArm
from xr_rm_teleop.settings import TeleopSettings

arm = RealManArm(TeleopSettings.model_validate_json(sys.argv[1]), lambda _text: None)
while arm.link_problem:
    time.sleep(0.01)
arm.close()
print("closed", flush=True)
sys.stdin.read()
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.sleep, 1, None)
"""


def test_feedback_that_arrives_after_python_has_ended_does_not_crash_the_process():
    with Rm75Controller(HOME_DEG) as controller:
        settings = rig_settings(**on_controller(controller.port))
        command = [sys.executable, "-c", LINGERS_AT_EXIT, settings.model_dump_json(exclude_none=True)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"closed\n"
    with process, socket.socket(type=socket.SOCK_DGRAM) as udp:
        process.stdin.close()
        time.sleep(0.5)
        udp.sendto(b'{"state": "realtime_arm_joint_state"}\r\n', ("127.0.0.1", settings.feedback_port))
        assert process.wait(30) == 0
