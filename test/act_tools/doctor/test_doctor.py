"""Each check, passing and failing for its own cause, against emulated controllers and software cameras."""

import contextlib
import io
import re
import socket
import subprocess
import sys
import threading

import h5py
import pytest
import yaml

from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.environment.remembered import remembered_file
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.doctor.arm import check_arm, check_home
from act_tools.doctor.cameras import check_cameras
from act_tools.doctor.controller import judge_controller
from act_tools.doctor.disk import check_disk, check_task_folder
from act_tools.doctor.headset import check_headset, judge_arrivals
from act_tools.doctor.imports import check_imports
from commands import ACT
from cr5_teleop import on_cr5
from isolation import free_port, wait_for
from pico_service import PicoService
from software_realsense import SoftwareBus, rs
from teleop_bench import rig_settings
from teleop_processes import TELEOP, on_controller, teleop_rig
from xr_rm_bringup.cli import main
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.domain import claim_domain
from xr_rm_sim.robots.cr5.controller import Cr5Controller
from xr_rm_sim.robots.rm75.controller import Rm75Controller
from xr_rm_teleop.input.packet import Packet, encode_packet
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.robots.description import ArmReading
from xr_rm_teleop.settings import ReceiverSettings

HOME_DEG = [0, 15, 0, 120, 0, -45, 0]
HIGH, WRIST = "234222303366", "012622272532"


def assert_line(line, verdict, *words):
    assert line.verdict == verdict, line
    assert all(word in line.text for word in words), line


def assert_only_read(controller, joints_deg):
    commands = {entry.command for entry in controller.received()}
    assert {command for command in commands if not command.startswith("get_")} <= {"set_realtime_push"}
    assert controller.joints_deg == pytest.approx(joints_deg)
    assert controller.opening == 0.5


@contextlib.contextmanager
def sending(port, *packets):
    done = threading.Event()

    def send():
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            while not done.wait(0.005):
                for packet in packets:
                    udp.sendto(packet, ("127.0.0.1", port))

    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.fixture
def bus(monkeypatch):
    with contextlib.closing(SoftwareBus()) as bus:
        bus.plug("Intel RealSense D455", HIGH)
        bus.plug("Intel RealSense D405", WRIST)
        monkeypatch.setattr(rs, "context", lambda _settings: bus.context)
        yield bus


@pytest.fixture
def act(monkeypatch, capsys, tmp_path, ros_domain):
    def run(*words, typed=()):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["act", "doctor", *map(str, words)])
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        return main(), "".join(capsys.readouterr())

    return run


@pytest.mark.slow
def test_a_new_user_answers_with_slips_gets_a_config_that_passes_and_nothing_moves(act, bus, tmp_path):
    typed = ["robot", "127.0.0.1", "2", "2", WRIST, "0 0", "0, 0, 0", "dh", "dh_ag95", "220", "24V"]
    typed += ["160", "0.16"]
    typed += ["0.6 -0.2 0.2", "0.3 -0.2 0.2", "[0.6, 0.2, 0.5]", "../up", ""]
    with Rm75Controller(HOME_DEG, variant="6FB") as controller, PicoService() as service:
        ports = ("--port", controller.port, "--feedback-port", free_port(), "--udp-port", free_port())
        code, said = act("--init", *ports, "--data-root", tmp_path / "data", typed=typed)
        assert code == 0, said
        assert all(words in said for words in ("IPv4", "already chosen", "beyond workspace.min_m in x"))
        rig = load_rig(RigOptions(config=(path := tmp_path / "my_rig.yaml")), tmp_path)
        arm = rig.arms["right"]
        assert (arm.variant, list(arm.home_deg), arm.tool_length_m) == ("6FB", HOME_DEG, 0.16)
        assert [camera.serial for camera in rig.cameras.values()] == [HIGH, WRIST]
        assert arm.gripper.tool_voltage_v == 24
        assert not controller.received("set_realtime_push")

        written = path.read_text()
        assert "never overwritten" in act("--init", *ports, typed=typed)[1]
        assert path.read_text() == written

        path.write_text(f"{written}bridge: {{service_port: {service.port}}}\n")
        for camera in bus.cameras:
            camera.start()
        _, said = act("--seconds", 1.5)
        assert f"{path} (remembered in " in said
        print(written, said)
        verdicts = {line[6:22].strip(): line[:4].strip() for line in said.splitlines()}
        for check in ("config", "imports", "home", "recording", "arm"):
            assert verdicts[check] == "ok", said
        for check in ("cam_high", "cam_right_wrist", "controllers", "priority"):  # these depend on this computer
            assert verdicts[check] in ("ok", "warn"), said
        assert "episodes of 20 s would be saved" in said
        assert_only_read(controller, HOME_DEG)
        assert controller.received("set_realtime_push")[-1].request["enable"] is False  # as it was found
    assert not (tmp_path / "data").exists()


def test_a_script_writes_a_cr5s_config_from_options_alone(act, monkeypatch, tmp_path):
    import fake_orbbec  # skips the test where the SDK has no build

    monkeypatch.chdir(tmp_path)  # without a real context, the SDK logs to ./Log
    fake_orbbec.install(monkeypatch).append(fake_orbbec.Device("AY01", []))
    with Cr5Controller(home_deg := [25.1, 18.0, -121.5, 55.7, 72.6, -71.7]) as arm:
        code, said = act(
            *("--init", "--rig", "cr5", "--address", "127.0.0.1", "--camera", "top=AY01", "--mounting", "0 0 0"),
            *("--port", arm.port, "--motion-port", arm.motion_port, "--feedback-port", arm.feedback_port),
            *("--gripper", "dh_ag95", "--tool-length", 0.16, "--workspace-min", "-1 -1 0", "--workspace-max", "1 1 1"),
        )
        assert not arm.received()
    assert code == 0, said
    assert "Astra 2, serial AY01, USB 3.0" in said
    rig = load_rig(RigOptions(rig="cr5", config=tmp_path / "my_rig.yaml"), tmp_path)
    assert (list(rig.arms["right"].home_deg), rig.cameras["top"].serial) == (home_deg, "AY01")


def test_init_needs_no_camera_and_the_doctor_then_says_what_to_fill_in(act, bus, monkeypatch, tmp_path):
    with Rm75Controller(HOME_DEG) as controller, monkeypatch.context() as unplugged:
        unplugged.setattr("act_tools.doctor.init.find_cameras", lambda _drivers: [])
        typed = ["1", "", "later", "0 0 0", "dh_ag95", "", "0.16", "0.3 -0.2 0.2", "0.6 0.2 0.5", ""]
        code, said = act("--init", "--address", "127.0.0.1", "--port", controller.port, typed=typed)
    assert code == 0, said
    rig = load_rig(RigOptions(config=tmp_path / "my_rig.yaml"), tmp_path)
    assert rig.arms["right"].gripper.tool_voltage_v is None
    high, wrist = check_cameras(rig.cameras, 1.0)
    assert_line(high, "FAIL", "serial is not set", "cameras.cam_high", HIGH)
    assert_line(wrist, "FAIL", "serial is not set", WRIST)


def test_a_second_rigs_file_is_not_remembered_and_the_next_command_names_that_rig(act, monkeypatch):
    monkeypatch.setenv("ACT_NAMESPACE", "rig_b")
    monkeypatch.setattr("act_tools.doctor.init.find_cameras", lambda _drivers: [])
    with Rm75Controller(HOME_DEG) as controller:
        typed = ["1", "", "later", "0 0 0", "dh_ag95", "", "0.16", "0.3 -0.2 0.2", "0.6 0.2 0.5", ""]
        _, said = act("--init", "--address", "127.0.0.1", "--port", controller.port, typed=typed)
    assert said.endswith("Next: act doctor --namespace rig_b --config my_rig.yaml\n"), said
    assert not remembered_file().exists()


def test_init_refuses_a_singular_home_and_never_guesses_an_address(act, tmp_path):
    with Rm75Controller([0, 15, 0, 3, 0, -45, 0]) as controller:
        assert "give --address" in act("--init", "--port", controller.port)[1]
        assert not controller.received()
        code, said = act("--init", "--address", "127.0.0.1", "--port", controller.port)
    assert code == 2
    assert "singular: joint 4 is at 3 degrees" in said
    assert not list(tmp_path.iterdir())


def test_init_takes_no_home_from_a_controller_that_only_simulates_its_joints(act, tmp_path):
    with Rm75Controller(HOME_DEG) as controller:
        controller.inject(simulation_mode=True)
        code, said = act("--init", "--address", "127.0.0.1", "--port", controller.port)
    assert code == 2
    assert "home cannot be read: the controller is in its simulation mode" in said
    assert not list(tmp_path.iterdir())


def test_the_disk_is_not_written_while_a_rig_in_another_namespace_runs(act, monkeypatch, tmp_path, ros_domain):
    monkeypatch.setenv("ACT_NAMESPACE", "rig_b")
    with claim_domain(str(ros_domain), namespace="/rig_a"):
        _, said = act("--sim", "--data-root", tmp_path)
    assert "skip  devices" in said and "skip  disk speed" in said, said


def test_a_bad_config_is_named_and_the_cameras_are_still_listed(act, bus, tmp_path):
    (tmp_path / "rig.yaml").write_text("arms: {right: {adress: 127.0.0.1}}")
    code, said = act("--config", "rig.yaml")
    assert code == 1
    assert "did you mean address?" in said
    assert f"D405, serial {WRIST}" in said


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("raise ImportError('no libusb')", "pyrealsense2 does not import (no libusb)"),
        ("import os; os.kill(os.getpid(), 9)", "crashed: Killed (while importing pyrealsense2)"),
        ("import atexit, os; atexit.register(os.kill, os.getpid(), 9)", "crashed: Killed (at exit"),
    ],
)
def test_a_library_that_fails_or_crashes_is_a_finding(monkeypatch, tmp_path, source, words):
    (tmp_path / "pyrealsense2.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert_line(check_imports(["pyrealsense2"]), "FAIL", words)


@pytest.mark.parametrize(
    ("variant", "faults", "words"),
    [
        ("6F", {}, "but variant is B"),
        ("B", {"system_error": 0x100D}, "collision"),
        ("B", {"bad_feedback": 1.0}, "no usable feedback"),
        ("B", {"bad_feedback": 0.8}, "Hz, need 90"),
    ],
)
def test_an_rm75_fails_for_its_own_cause(variant, faults, words):
    with Rm75Controller(HOME_DEG, variant=variant, generation=4) as controller:
        controller.inject(**faults)
        assert_line(next(check_arm(rig_settings(**on_controller(controller.port)))), "FAIL", words)
        assert_only_read(controller, HOME_DEG)


@pytest.mark.parametrize(
    ("faults", "check", "expected"),
    [
        ({"old_firmware": True}, "feedback format", ("FAIL", "firmware")),
        ({"simulation_mode": True}, "run mode", ("FAIL", "simulation")),
    ],
)
def test_an_rm75_whose_controller_cannot_be_used_is_named(faults, check, expected):
    with Rm75Controller(HOME_DEG) as controller:
        controller.inject(**faults)
        lines = {line.check: line for line in check_arm(rig_settings(**on_controller(controller.port)))}
        assert_only_read(controller, HOME_DEG)
    assert_line(lines[check], *expected)
    assert "firmware V" in lines["arm"].text


@pytest.mark.parametrize(
    ("reported", "volts", "expected"),
    [
        ({"joint_limits_deg": ((-360, 360),) * 7}, None, ("ok", "whole range")),
        ({"joint_limits_deg": ((-125, 125),) * 7}, None, ("warn", "joint 1 -125 to 125")),
        ({"joint_limits_deg": ((-100, 100),) * 7}, None, ("FAIL", "home has joint 4 at 120")),
        ({"payload_kg": 0.0}, None, ("warn", "false collisions")),
        ({"install_pose_deg": (0, 0, 90)}, None, ("ok", "0 degrees")),
        ({"install_pose_deg": (0, 90, 0)}, None, ("warn", "90 degrees from upright")),
        ({"tool_voltage_v": 0}, None, ("warn", "set gripper.tool_voltage_v")),
        ({"tool_voltage_v": 0}, 24, ("ok", "switch it to 24 V")),
        ({"tool_voltage_v": 12}, 24, ("warn", "label")),
    ],
)
def test_the_controllers_settings_are_compared_with_the_rigs(reported, volts, expected):
    gripper = {"model": "dh_ag95", "tool_voltage_v": volts}
    arm = rig_settings(home_deg=HOME_DEG, gripper=gripper)
    assert_line(*judge_controller(arm, ArmReading("RM75", "B", HOME_DEG, **reported)), *expected)


def test_an_arm_that_is_off_is_unreachable():
    with Rm75Controller() as rm75, Cr5Controller() as cr5:
        arms = [rig_settings(**on_controller(rm75.port)), rig_settings(**on_cr5(cr5))]
    for arm in arms:
        assert_line(next(check_arm(arm)), "FAIL", f"answers at 127.0.0.1:{arm.port}")


@pytest.mark.parametrize(
    ("enabled", "expected"), [(True, ("ok", "feedback at")), (False, ("FAIL", "act arm enable", "act up --no-record"))]
)
def test_a_cr5_is_only_listened_to(enabled, expected):
    with Cr5Controller(enabled=enabled) as controller:
        assert_line(next(check_arm(rig_settings(**on_cr5(controller)))), *expected)
        assert not controller.received()


def test_a_home_that_is_singular_or_outside_the_workspace_fails():
    assert_line(check_home(rig_settings(home_deg=[0, 30, 0, 60, 0, 5, 0])), "FAIL", "joint 6")
    assert_line(check_home(rig_settings(robot="cr5", variant="", home_deg=[0, 0, -90, 0, 2, 0])), "FAIL", "wrist's")
    box = {"min_m": [0, -1, 0], "max_m": [0.4, 1, 1]}
    assert_line(check_home(rig_settings(home_deg=HOME_DEG, workspace=box)), "FAIL", "workspace.max_m in x")
    roof = {"roof": {"shape": "plane", "point_m": [0, 0, 0.5], "normal": [0, 0, -1]}}
    assert_line(check_home(rig_settings(home_deg=HOME_DEG, obstacles=roof)), "FAIL", "too near obstacle roof")


@pytest.mark.slow
def test_lost_frames_missing_metadata_and_missing_udev_rules_are_named(bus):
    bus.cameras[0].lost = set(range(0, 10**5, 20))
    bus.cameras[0].start()
    bus.plug("Intel RealSense D435", "111111", metadata=False).start()
    cameras = {
        "lossy": CameraSettings(serial=HIGH, model="D455"),
        "bare": CameraSettings(serial="111111", model="D435"),
    }
    lossy, bare = check_cameras({name: each.model_copy(update={"min_fps": 5}) for name, each in cameras.items()}, 1.5)
    assert re.search(r"lost [1-9]", lossy.text), lossy
    assert_line(bare, "warn", "no metadata", "image time from arrival")
    bus.cameras[1].permitted = False
    assert_line(*check_cameras({"wrist": CameraSettings(serial=WRIST, model="D405")}, 1.0), "FAIL", "udev")


def test_a_camera_that_is_absent_swapped_slow_or_silent_fails(bus, monkeypatch):
    monkeypatch.setattr("act_tools.doctor.cameras.FIRST_FRAME_S", 1.0)
    monkeypatch.setattr("act_camera_lifecycle.startup._LEAVES_BUS_S", 0.0)
    bus.cameras[0].fps = 15
    bus.cameras[0].start()
    absent, swapped, slow, silent = check_cameras(
        {
            "absent": CameraSettings(serial="7", model="D455"),
            "swapped": CameraSettings(serial=WRIST, model="D455"),
            "slow": CameraSettings(serial=HIGH, model="D455"),
            "silent": CameraSettings(serial=WRIST, model="D405"),
        },
        1.0,
    )
    assert_line(absent, "FAIL", "no RealSense has serial 7", HIGH)
    assert_line(swapped, "FAIL", "swapped")
    assert_line(slow, "FAIL", "fps, need 27")
    assert_line(silent, "FAIL", "no frame")


@pytest.mark.parametrize(
    ("packets", "words"),
    [([], "no packet arrives"), ([b"{}"], "grip is missing"), ([encode_packet(Packet())], "wake the left")],
)
def test_packets_that_are_absent_bad_or_one_handed_fail(packets, words):
    with sending(port := free_port(), *packets):
        assert_line(check_headset(ReceiverSettings(port=port), None, 0.3, 0.2), "FAIL", words)


def test_slow_packets_a_taken_port_and_a_missing_service_fail():
    slow = [(step / rate, hand) for hand, rate in (("left", 70), ("right", 12)) for step in range(rate)]
    assert_line(judge_arrivals(slow, 1, 0.2), "FAIL", "right 12 Hz", "need 30")
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        receiver = ReceiverSettings(port=other.getsockname()[1])
        assert_line(check_headset(receiver, None, 1, 0.2), "FAIL", "in use")
    bridge = BridgeSettings(service_port=free_port(socket.SOCK_STREAM))
    assert_line(check_headset(receiver, bridge, 1, 0.2), "FAIL", "no XRoboToolkit PC service")


def test_wifi_stalls_are_counted_though_the_mean_rate_is_whole():
    def arrivals(*stalls_s):
        times_s = [step / 90 for step in range(900)]
        for begin_s, end_s in stalls_s:
            times_s = [end_s if begin_s < time_s < end_s else time_s for time_s in times_s]
        return [(time_s, hand) for time_s in times_s for hand in ("left", "right")]

    assert_line(judge_arrivals(arrivals((1, 1.08)), 10, 0.2), "ok", "right 90 Hz", "longest gap 80 ms")
    stalling = judge_arrivals(arrivals((1, 1.15), (5, 5.3)), 10, 0.2)
    assert_line(stalling, "warn", "right 90 Hz", "300 ms", "arm: 2 in 10 s", "1 over input_timeout_s", "5 GHz")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("switch", "value", "words"),
    [("sending", False, "tick Send"), ("decimal_comma", True, "decimal comma")],
)
def test_the_apps_own_traps_are_named(switch, value, words):
    with PicoService() as pico:
        setattr(pico, switch, value)
        line = check_headset(ReceiverSettings(port=free_port()), BridgeSettings(service_port=pico.port), 1, 0.2)
    assert_line(line, "FAIL", words)


@pytest.mark.slow
def test_a_stall_shows_through_the_real_sdk():
    with PicoService() as pico:

        def stall():
            wait_for(lambda: pico.sent > 60, "the SDK to connect", 60)
            pico.stalled = True
            threading.Event().wait(0.4)
            pico.stalled = False

        (thread := threading.Thread(target=stall)).start()
        line = check_headset(ReceiverSettings(port=free_port()), BridgeSettings(service_port=pico.port), 3, 0.2)
        thread.join()
    assert_line(line, "warn", "over input_timeout_s")


def test_a_task_folder_of_simulated_episodes_fails_for_a_real_rig(tmp_path):
    settings = RecorderSettings(data_root=tmp_path)
    assert not list(check_task_folder(settings, simulated=False))
    settings.task_folder.mkdir()
    with h5py.File(settings.task_folder / "episode_0.hdf5", "w") as file:
        file.attrs["sim"] = True
    assert_line(*check_task_folder(settings, simulated=True), "ok", "number 1")
    assert_line(*check_task_folder(settings, simulated=False), "FAIL", "holds simulated episodes")


def test_a_disk_that_is_full_slow_or_no_folder_fails(tmp_path, monkeypatch):
    def lines(bytes_per_s=1e5, **changes):
        settings = RecorderSettings(**{"data_root": tmp_path, "min_free_gib": 0} | changes)
        return list(check_disk(settings, bytes_per_s, write=True))

    assert [line.verdict for line in lines()] == ["ok", "ok"]
    assert_line(lines(min_free_gib=1e9)[0], "FAIL", "make room")
    assert_line(lines(1e15)[0], "FAIL", "the shortest episode needs")
    (tmp_path / "file").touch()
    assert_line(lines(data_root=tmp_path / "file")[0], "FAIL", "not a writable folder")
    monkeypatch.setattr("os.fdatasync", lambda _file: threading.Event().wait(0.6))
    assert_line(lines(4e6)[1], "FAIL", "need 4 MB/s")


@pytest.mark.rig
def test_an_arm_in_use_is_left_alone_and_its_rig_is_read_instead(tmp_path, ros_domain):
    with Rm75Controller(HOME_DEG) as controller:
        arm = on_controller(controller.port)
        values = rig_settings(**on_controller(controller.port)).model_dump(mode="json", exclude_none=True)
        (config := tmp_path / "rig.yaml").write_text(yaml.safe_dump({"arms": {"right": values}}))

        def doctor():
            command = [*ACT, "doctor", "--config", config, "--data-root", tmp_path]
            command += ["--seconds", "1.5"]
            return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=60, check=False).stdout

        with teleop_rig(tmp_path, ros_domain, TELEOP, **arm):
            wait_for(lambda: controller.received("set_realtime_push"), "teleop to connect")
            assert "another program is connected to the arm" in doctor()
            with claim_domain(str(ros_domain)):
                said = doctor()
            # The doctor's config names another feedback port, and teleop asks for joints only once, as it connects.
            assert {each.request["port"] for each in controller.received("set_realtime_push")} == {arm["feedback_port"]}
            assert len(controller.received("get_joint_degree")) == 1
    assert "right_rm75, control at" in said, said
    assert "FAIL  cam_high          is not running" in said
    assert "skip  disk speed" in said
