"""Teleop settings for a CR5, on the mock or on an emulated controller."""

import contextlib

from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle.interfaces import qos
from teleop_processes import TELEOP, teleop_rig

HOME_DEG = [0.0, 0.0, -90.0, 0.0, 90.0, 0.0]
CR5 = {"robot": "cr5", "variant": "", "home_deg": HOME_DEG}


def on_cr5(controller):
    ports = {key: getattr(controller, key) for key in ("port", "motion_port", "feedback_port")}
    return CR5 | {"driver": "dobot", "address": "127.0.0.1"} | ports


@contextlib.contextmanager
def cr5_rig(folder, domain, controller, python_arguments=TELEOP):
    with teleop_rig(folder, domain, python_arguments, **on_cr5(controller)) as rig:
        rig.samples = rig.collect(ActControlSample, "/xr_rm/right_cr5/act_control_sample", qos.SAMPLES)
        yield rig
