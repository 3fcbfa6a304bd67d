"""Only the simulator can make an arm's samples say simulated."""

import subprocess
import sys

import pytest

from act_lifecycle.errors import Refusal
from isolation import free_port
from teleop_bench import Bench
from teleop_processes import TELEOP
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_teleop.nodes.sample_message import SampleWriter
from xr_rm_teleop.robots.simulated import announce_simulated, is_simulated


@pytest.mark.parametrize("options", [{}, {"use_sim": True}, {"rig": "cr5", "use_mock": True}])
@pytest.mark.parametrize("arm", ["{simulated: true}", "{<<: {simulated: 1}}"])
def test_no_settings_file_can_say_it(tmp_path, options, arm):
    (tmp_path / "rig.yaml").write_text(f"arms:\n  right: {arm}\n")
    with pytest.raises(Refusal, match=r"rig\.yaml: arms\.right: simulated is not a setting"):
        load_rig(RigOptions(config=tmp_path / "rig.yaml", **options), tmp_path)


def test_no_ros_parameter_can_say_it(ros_domain):
    command = [sys.executable, *TELEOP, "--ros-args", "-p", "simulated:=true"]
    teleop = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert teleop.returncode == 2
    assert "simulated is not a setting" in teleop.stderr


def test_the_simulators_own_settings_say_nothing_without_the_simulator(tmp_path):
    assert not is_simulated(load_rig(RigOptions(use_sim=True), tmp_path).arms["right"])


def test_a_running_simulator_vouches_only_for_its_own_address_and_ports(tmp_path):
    arm = load_rig(RigOptions(use_sim=True, rig="cr5"), tmp_path).arms["right"]
    with announce_simulated(arm.robot, arm.port, arm.motion_port):
        assert is_simulated(arm)
        for change in ({"address": "192.0.2.18"}, {"address": "127.0.0.2"}, {"port": 1}, {"motion_port": 1}):
            assert not is_simulated(arm.model_copy(update=change))


def test_a_real_arm_that_answers_where_the_simulator_did_is_real():
    bench = Bench(driver="realman", address="127.0.0.1", port=free_port())
    settings, writer = bench.cycle.settings, SampleWriter(bench.cycle)

    def says_simulated_after_reconnecting():
        bench.step()
        outcome = bench.outcomes[-1]
        for valid in (False, True):
            bench.cycle.guard.feedback_valid = valid
            sample = writer.fill(outcome, 0)
        return sample.simulated

    with announce_simulated(settings.robot, settings.port, settings.motion_port):
        assert says_simulated_after_reconnecting()
    assert not says_simulated_after_reconnecting()
