"""Each driver, opened as teleop opens it, on the mock or on its emulated controller."""

import contextlib

import numpy as np

from cr5_teleop import CR5, on_cr5
from isolation import free_port, wait_for
from teleop_bench import HOME_DEG, rig_settings
from xr_rm_sim.robots.cr5.controller import Cr5Controller
from xr_rm_sim.robots.rm75.controller import Rm75Controller
from xr_rm_teleop.robots.devices import Command, Switchable
from xr_rm_teleop.robots.drivers import arm_kinematics, open_devices

FEEDBACK_PORT = free_port()  # RealMan's SDK takes only a few different ones in a process
MOCKS = ("mock rm75", "mock cr5")
EMULATED = ("realman 3", "realman 4", "dobot")


class DrivenArm:
    """`controller` is None for a mock. The three names are the controller's for a target, a stop and a clear."""

    def __init__(self, settings, controller=None, target="", stop="", clear=""):
        self.settings, self.controller = settings, controller
        self.target_request, self.stop_request, self.clear_request = target, stop, clear
        self.kinematics = arm_kinematics(settings)
        self.arm, self.gripper = open_devices(settings, print)

    def wait_until_ready(self):
        wait_for(lambda: not self.arm.link_problem and not self.arm.read().error, "a ready arm")

    def wait_for_error(self, words):
        wait_for(lambda: (feedback := self.arm.read()) and words in feedback.error, words)

    def send(self, joints_deg):
        q = np.radians(joints_deg)
        return self.arm.send(Command(q, self.kinematics.forward(q)))

    def is_at(self, joints_deg):
        return np.allclose(np.degrees(self.arm.read().q), joints_deg, atol=0.01)

    def stops(self, since_ns=0):
        return self.controller.received(self.stop_request, since_ns=since_ns)


def on_rm75(port):
    return {"driver": "realman", "address": "127.0.0.1", "port": port, "feedback_port": FEEDBACK_PORT}


@contextlib.contextmanager
def ready_arm(kind, **changes):
    """At home, connected and enabled."""
    with contextlib.ExitStack() as stack:
        if kind in MOCKS:
            rig = DrivenArm(rig_settings(**(CR5 if kind == "mock cr5" else {}), **changes))
        elif kind == "dobot":
            controller = stack.enter_context(Cr5Controller())
            settings = rig_settings(**on_cr5(controller), **changes)
            rig = DrivenArm(settings, controller, "ServoP", "ResetRobot", "ClearError")
        else:
            controller = stack.enter_context(Rm75Controller(HOME_DEG, generation=int(kind[-1])))
            settings = rig_settings(**on_rm75(controller.port), **changes)
            rig = DrivenArm(settings, controller, "movej_canfd", "set_arm_slow_stop", "clear_system_err")
        stack.callback(rig.arm.close)
        wait_for(lambda: not rig.arm.link_problem, "the connection")
        if isinstance(rig.arm, Switchable):
            rig.arm.enable()
        rig.wait_until_ready()
        yield rig
