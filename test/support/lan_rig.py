"""A rig under `ros2 launch` on a host with a LAN address, and a second terminal there that has no DDS set-up."""

import contextlib
import sys
import tempfile
from pathlib import Path

import pytest

from commands import ACT, ROS2_LAUNCH, support_environment
from isolation import wait_for
from lan import two_hosts
from sim_rig import write_config
from xr_rm_bringup.rigs.table import find_rig

_UDP_PORT = 15000  # the host has its own ports, and its own domain 0
_RECORD = """
import sys
from pathlib import Path
from rig_client import RigClient
rig, udp_port, sim_socket, namespace = sys.argv[1:]
with RigClient(rig, 0, int(udp_port), Path(sim_socket), namespace=namespace) as client:
    print("recorded", client.attach().record_episode())
"""


class LanRig:
    """The test's own process is on neither host, so it sees the rig only through commands on `host` or `other`."""

    def __init__(self, rig="rm75", connected=True, **sections):
        self.rig = rig
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rig-")))
            self.config, self.task_folder = write_config(self.folder, find_rig(rig).cameras, _UDP_PORT, sections)
            patch = stack.enter_context(pytest.MonkeyPatch.context())
            for name in ("ROS_LOG_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
                patch.setenv(name, str(self.folder))
            self.host, self.other = stack.enter_context(two_hosts(connected))
            for host in (self.host, self.other):
                stack.callback(host.run, "ros2", "daemon", "stop")
            self._stack = stack.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def launch(self, *arguments, **variables):
        """Start the simulated rig with its recorder, and wait until it is healthy."""
        words = (f"rig:={self.rig}", "use_sim:=true", "record_act:=true", f"config:={self.config}", *arguments)
        return self.start(*ROS2_LAUNCH, *words, **variables)

    def start(self, *command, **variables):
        """Start a rig with this command, and wait until it is healthy. Its terminal is `self.launcher`."""
        launcher = self.launcher = self.host.start(*command, **variables)
        self._stack.callback(lambda: print(launcher.output[-6000:]))

        def healthy():
            assert launcher.process.poll() is None, "the rig ended"
            return self.host.start(*ACT, "status").process.wait(60) == 0

        wait_for(lambda: "RECORDING AVAILABLE" in launcher.output or launcher.process.poll() is not None, "a rig", 90)
        wait_for(healthy, "a healthy rig", 60)
        return self

    def ros2(self, *words, status=0):
        """What `ros2` prints in the second terminal."""
        return self.host.run("ros2", *words, status=status)

    def python(self, script, *arguments, **variables):
        """What a script prints in the second terminal."""
        return self.host.run(sys.executable, "-c", script, *arguments, **variables)

    def record_episode(self, namespace=""):
        """A short episode that must be saved, by an operator in the second terminal. Returns its file."""
        arguments = (self.rig, _UDP_PORT, self.folder / "sim.sock", namespace)
        printed = self.python(_RECORD, *arguments, PYTHONPATH=support_environment()["PYTHONPATH"])
        return Path(printed.rpartition("recorded ")[2].splitlines()[0])
