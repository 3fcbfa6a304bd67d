"""Reads a CR5 without commanding it. The driver is not used, since closing it stops the arm."""

import contextlib
import time

import numpy as np

from xr_rm_teleop.robots.cr5.checks import QUEUE_STOPPED, Cr5Checks
from xr_rm_teleop.robots.cr5.link import DobotLink
from xr_rm_teleop.robots.description import PROBE_LISTEN_S, ArmReading
from xr_rm_teleop.robots.devices import ArmSettings


def probe_cr5(arm: ArmSettings) -> ArmReading:
    """Raises Refusal."""
    checks, arrivals_s = Cr5Checks(arm.tool_length_m), []
    with contextlib.closing(DobotLink(arm)) as link:
        while link.report is None:  # the link gives up after a second of silence
            link.poll(0.01)
        end_s = time.monotonic() + PROBE_LISTEN_S
        while time.monotonic() < end_s:
            before = link.report
            link.poll(0.01)
            if link.report is not before:
                arrivals_s.append(time.monotonic())
        report = link.report
    error = checks.problem(report)
    only_queue = error == str(QUEUE_STOPPED)
    return ArmReading(
        "CR5",
        "",
        np.degrees(report.q).tolist(),
        tuple(arrivals_s),
        "" if only_queue else error,
        problems=(QUEUE_STOPPED,) if only_queue else (),
        payload_kg=report.payload_kg,
    )
