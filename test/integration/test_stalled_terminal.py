"""The rig records, restarts and stops, whatever happens to its terminal."""

import os
import signal
import subprocess

import h5py
import psutil
import pytest

from commands import ACT, ROS2_LAUNCH, needs_ros2
from isolation import wait_for
from sim_rig import SimRig
from stalled_output import Output

CONTAINER = "act_lifecycle.container"
COMMANDS = {
    "act up": [*ACT, "up", "--sim", "--config={}"],
    "ros2 launch": [*ROS2_LAUNCH, "use_sim:=true", "record_act:=true", "config:={}"],
}


def flood(process):
    """Write to its stdout and stderr, more than any pipe holds. This waits exactly when the process would."""
    for descriptor in (1, 2):
        with open(f"/proc/{process.pid}/fd/{descriptor}", "wb") as stream:  # noqa: PTH123
            subprocess.run(["seq", "-f", "%040.0f", "3000"], stdout=stream, timeout=20, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["terminal", "pipe"])
@pytest.mark.parametrize("launcher", ["act up", pytest.param("ros2 launch", marks=needs_ros2)])
def test_a_stalled_and_then_closed_output_holds_up_nothing(launcher, kind):
    with SimRig() as rig, Output(kind) as output:
        own = {"ROS_DOMAIN_ID": str(rig.domain_id), "ROS_LOG_DIR": str(rig.folder), "XDG_STATE_HOME": str(rig.folder)}
        command = [word.format(rig.config) for word in COMMANDS[launcher]]
        rig.launcher = subprocess.Popen(command, env=os.environ | own, stdout=output.fd, stderr=output.fd)
        try:
            rig.attach()
            output.stall()
            rig.launcher.send_signal(signal.SIGTSTP)  # Ctrl+Z
            container = rig.process(CONTAINER)
            rig.status.skip_unread()
            container.send_signal(signal.SIGSEGV)
            wait_for(lambda: rig.process(CONTAINER) not in (None, container), "a new container")
            for word in ("xr_rm_sim.server", "udp_controller_receiver", "velocity_teleop", "management.manager"):
                flood(rig.process(word))
            flood(rig.process(CONTAINER))
            rig.status.wait_for("IDLE", timeout_s=60)
            rig.wait_until_idle()
            with h5py.File(rig.record_episode()) as episode:
                assert episode.attrs["sim"]
            with rig.samples() as samples:
                assert samples[0].simulated
            assert "signal 11" not in output.text

            output.resume()
            wait_for(lambda: "SAVED" in output.text, "the backlog")
            for words in ("Segmentation fault", "container ended with signal 11", "lines were dropped"):
                assert words in output.text
            if kind == "terminal":
                output.stall()
            else:
                output.leave()
            flood(rig.process(CONTAINER))
            assert rig.interrupt() == 0
        finally:
            rig.launcher.kill()
            print(output.text[-3000:])


@pytest.mark.slow
def test_closing_a_paused_terminal_stops_the_rig_cleanly_and_the_file_says_so():
    with SimRig() as rig, Output("terminal") as output:
        own = {"ROS_DOMAIN_ID": str(rig.domain_id), "ROS_LOG_DIR": str(rig.folder)}
        command = ["setsid", "--ctty", *ACT, "up", "--mock", f"--config={rig.config}"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), output.fd)
        rig.launcher = subprocess.Popen(command, env=os.environ | own, **streams)
        try:
            with rig.samples():
                processes = psutil.Process(rig.launcher.pid).children()
            output.stall()
            output.leave()
            assert rig.launcher.wait(60) == 0
        finally:
            rig.launcher.kill()
        assert not psutil.wait_procs(processes, 10)[1]
        [log] = rig.folder.glob("act_*.log")
        assert log.read_text().endswith("[act] stopped\n")
