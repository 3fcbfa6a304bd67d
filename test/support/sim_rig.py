"""A rig of real processes, with a folder, a domain and a port of its own."""

import contextlib
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import yaml

from act_lifecycle.interfaces.names import RECORDER_NODE
from commands import ACT
from isolation import claim_domain, free_port
from rig_client import RigClient

RECORDER = RECORDER_NODE
CAMERAS = ("cam_high", "cam_right_wrist")
WARM_UP_S = 1.0

# For tests that are not about pictures. They leave two slow cores room for the commands that run beside the rig.
SMALL_CAMERAS = {name: {"warm_up_s": WARM_UP_S, "width": 160, "height": 120} for name in CAMERAS}


def write_config(folder, cameras, udp_port, sections):
    """Write folder/rig.yaml, for a rig that keeps its files in that folder. Returns it and the task's folder."""
    config = {
        "cameras": {name: {"warm_up_s": WARM_UP_S} for name in cameras},
        "recorder": {"data_root": str(folder / "data"), "task_name": "picks"},
        "input": {"port": udp_port},
        "sim": {"socket": str(folder / "sim.sock")},
    }
    for name, values in sections.items():
        config[name] = {**config.get(name, {}), **values}
    (folder / "rig.yaml").write_text(yaml.safe_dump(config))
    return folder / "rig.yaml", Path(config["recorder"]["data_root"], config["recorder"]["task_name"])


class SimRig(RigClient):
    """Its folder, domain, port and config exist at once; `attach` joins whoever started the processes."""

    def __init__(self, rig="rm75", camera_names=None, namespace="", **sections):
        stack = contextlib.ExitStack()
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rig-")))
        domain_id = stack.enter_context(claim_domain())
        super().__init__(rig, domain_id, free_port(), self.folder / "sim.sock", camera_names, stack, namespace)
        self.config, self.task_folder = write_config(self.folder, self.cameras, self.udp_port, sections)
        self.launcher = None

    def act_up(self, *arguments):
        """Start the rig with `act up`. Its terminal is `self.log`."""
        self._log = self.folder / "terminal.log"
        command = [*ACT, "up", "--rig", self.rig, "--config", str(self.config), *arguments]
        with self._log.open("w") as log:
            self.launcher = subprocess.Popen(
                ["env", f"ROS_DOMAIN_ID={self.domain_id}", f"XDG_STATE_HOME={self.folder}", *command],
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self._stack.callback(lambda: print(self.log[-6000:]))
        self._stack.callback(self.interrupt)
        return self

    def interrupt(self):
        """Ctrl+C. Returns the launcher's status."""
        self.launcher.send_signal(signal.SIGINT)
        return self.launcher.wait(60)

    @property
    def log(self):
        return self._log.read_text()

    def process(self, word):
        """The rig's one process with `word` in its command line, or None."""
        owner = psutil.Process(self.launcher.pid if self.launcher else None)
        for child in owner.children():
            with contextlib.suppress(psutil.Error):
                if word in " ".join(child.cmdline()):
                    return child
        return None
