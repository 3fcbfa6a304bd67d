"""What the probes read from a controller's settings."""

from act_tools.doctor.arm_probe import read_arm
from cr5_teleop import on_cr5
from teleop_bench import rig_settings
from teleop_processes import on_controller
from xr_rm_sim.robots.cr5.controller import Cr5Controller
from xr_rm_sim.robots.rm75.controller import Rm75Controller


def test_an_rm75s_settings_and_problems_are_read_and_nothing_is_changed():
    with Rm75Controller() as controller:
        settings = rig_settings(**on_controller(controller.port))
        controller.inject(old_firmware=True, simulation_mode=True, tool_power_off=True)
        controller.inject(joint_limit_deg=150, payload_kg=0.5, install_pitch_deg=90)
        reading = read_arm(settings, feedback=True)
        assert reading.firmware == "V1.6.5"
        assert [problem.name for problem in reading.problems] == ["run mode", "feedback format"]
        assert reading.joint_limits_deg[:2] == ((-150, 150), (-130, 130))
        assert (reading.payload_kg, reading.install_pose_deg, reading.tool_voltage_v) == (0.5, (0, 90, 0), 0)
        assert {each.command for each in controller.received() if each.command[:4] != "get_"} == {"set_realtime_push"}


def test_a_cr5s_stopped_queue_and_payload_are_read_and_nothing_is_sent():
    with Cr5Controller(enabled=True) as controller:
        controller.inject(queue_stopped=True, payload_kg=1.5)
        reading = read_arm(rig_settings(**on_cr5(controller)), feedback=True)
        assert [problem.name for problem in reading.problems] == ["motion queue"]
        assert (reading.error, reading.payload_kg) == ("", 1.5) and not controller.received()
