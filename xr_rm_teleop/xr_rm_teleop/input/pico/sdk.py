"""The PICO's controllers, through xrobotoolkit_sdk and the PC service on this machine."""

import os
import socket
import tempfile
from pathlib import Path

import xrobotoolkit_sdk as sdk

from xr_rm_teleop.input.pico.rules import Reading

_HOST = "127.0.0.1"


class PicoSdk:
    """One in a process. Use it in `with`: a process that ends with the SDK open aborts."""

    def __init__(self, service_port: int) -> None:
        self._port = service_port

    def __enter__(self) -> "PicoSdk":
        # The SDK takes its address only from a file in the working directory.
        before = Path.cwd()
        with tempfile.TemporaryDirectory(prefix="pico-") as folder:
            Path(folder, "PXREASetting.ini").write_text(f"[Client]\nconnectAddr={_HOST}\nconnectPort={self._port}\n")
            os.chdir(folder)
            try:
                sdk.init()
            finally:
                os.chdir(before)
        return self

    def __exit__(self, *_: object) -> None:
        sdk.close()

    def stamp_ns(self) -> int:
        """The headset's clock in its last message; 0 before the first."""
        return int(sdk.get_time_stamp_ns())

    def readings(self, stamp_ns: int) -> dict[str, Reading] | None:
        """By hand. None if a newer message came during the reads, so that the poses may not be those of this stamp."""
        readings = {hand: self._read(hand) for hand in ("left", "right")}
        return readings if self.stamp_ns() == stamp_ns else None

    def _read(self, hand: str) -> Reading:
        """The pose is read first, so that a new one never carries buttons from before a gap."""
        if hand == "left":
            pose, grip, trigger = sdk.get_left_controller_pose(), sdk.get_left_grip(), sdk.get_left_trigger()
            return Reading(pose, grip, trigger, sdk.get_X_button(), sdk.get_Y_button(), sdk.get_left_axis())
        pose, grip, trigger = sdk.get_right_controller_pose(), sdk.get_right_grip(), sdk.get_right_trigger()
        return Reading(pose, grip, trigger, sdk.get_A_button(), sdk.get_B_button(), sdk.get_right_axis())

    def why_silent(self) -> str:
        """No call of the SDK tells a missing service from a missing headset."""
        try:
            socket.create_connection((_HOST, self._port), timeout=0.2).close()
        except OSError:
            return f"no XRoboToolkit PC service answers on {_HOST}:{self._port}; start it"
        remedy = "put it on, connect its app to this computer and tick Send"
        return f"the PC service is running, but no headset is sending; {remedy}"
