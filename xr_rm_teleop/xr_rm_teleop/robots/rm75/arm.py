"""The RM75, through RealMan's SDK. The SDK's callbacks are process-wide, so a process has one arm."""

import contextlib
import math
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from Robotic_Arm import rm_robot_interface as sdk

from act_lifecycle.errors import Refusal
from xr_rm_teleop.notices import Say
from xr_rm_teleop.robots.devices import ArmSettings, Command, Feedback
from xr_rm_teleop.robots.reconnecting import CLOSE_TIMEOUT_S, ReconnectingArm
from xr_rm_teleop.robots.rm75 import controller_settings
from xr_rm_teleop.robots.rm75.ports import feedback_port
from xr_rm_teleop.robots.rm75.sdk import listen, ready_sdk

_SILENCE_NS = 1_000_000_000  # after this long without feedback, the driver reconnects
_LONGEST_RETRY_S = 2.0  # slow, since the SDK prints a line at every failure
_RUN_MODE_EVERY_S = 1.0
_LIMIT_ROUNDING_DEG = 0.05
_REFUSED = 1
_SYSTEM_ERRORS = {
    0x1002: "target past a limit",
    0x1007: "joint overspeed",
    0x100D: "collision, or a wrong payload setting",
    0x1010: "a joint lost enable",
    0x1012: "self-collision",
    0x1014: "soft limit",
}
_CLEAR_REMEDY = "remove the cause, then clear it on the teach pendant"


class RealManArm(ReconnectingArm):
    """Connecting and stopping wait for replies, so a thread of this driver does both.

    Targets and stops have a connection to themselves, since a controller may serve a connection's requests in turn.
    The gripper and the check of the run mode use a second one.
    """

    def __init__(self, settings: ArmSettings, say: Say) -> None:
        super().__init__(settings, say, _LONGEST_RETRY_S)
        self._address = str(settings.address)
        self._feedback_port = feedback_port(settings)
        self._feedback: Feedback | None = None
        self._robot: Any = None
        self._calls_robot: Any = None
        self._share_connection = False
        self._reconnect_wanted = False
        self._unreadable_ns = 0  # when a packet last arrived that the SDK could not parse
        self._simulation_mode = False
        self._limits_deg: tuple[tuple[float, float], ...] = ()
        self._refused_target = ""  # why; reported once
        # Each is held while the SDK's handle is in use, so that it is not deleted under the call.
        self._sending, self._calling = threading.Lock(), threading.Lock()
        self._thread.start()

    def read(self) -> Feedback | None:
        feedback, refusal, self._refused_target = self._feedback, self._refused_target, ""
        error = str(controller_settings.SIMULATION_MODE) if self._simulation_mode else refusal
        return replace(feedback, error=feedback.error or error) if feedback and error else feedback

    def send(self, command: Command) -> bool:
        # The SDK checks nothing: it would send NaN as a huge angle.
        if not np.isfinite(command.q).all() or self._simulation_mode:
            return False
        target_deg = np.degrees(command.q).tolist()
        self._refused_target = self._limit_problem(target_deg)
        if self._refused_target or not self._sending.acquire(blocking=False):
            return False
        try:
            # High follow needs a period of 10 ms or less.
            return not self.link_problem and self._robot.rm_movej_canfd(target_deg, False) == 0
        finally:
            self._sending.release()

    def close(self) -> None:
        self._closing.set()
        self.stop()
        self._thread.join(CLOSE_TIMEOUT_S)

    @contextlib.contextmanager
    def connection(self) -> Iterator[Any]:
        """The SDK's arm for one blocking call, or None. Replies are matched by name alone, so calls never overlap."""
        with self._calling:
            yield None if self.link_problem else self._calls_robot

    def reconnect(self) -> None:
        """For a caller that finds `connection` closed. The driver watches only the feedback and its stops."""
        self._reconnect_wanted = True

    def _limit_problem(self, target_deg: list[float]) -> str:
        """A joint that is already past one of the controller's limits may move back."""
        for joint, (target, (lower, upper)) in enumerate(zip(target_deg, self._limits_deg, strict=False)):
            if lower - _LIMIT_ROUNDING_DEG <= target <= upper + _LIMIT_ROUNDING_DEG or self._feedback is None:
                continue
            limit, outward = (lower, -1) if target < lower else (upper, 1)
            if (target - math.degrees(self._feedback.q[joint])) * outward > _LIMIT_ROUNDING_DEG:
                return (
                    f"joint{joint + 1} has reached the limit of {limit:g} degrees that is set on the controller; "
                    "move the other way, or widen the limit on the teach pendant"
                )
        return ""

    def _run_connection(self, cleanup: contextlib.ExitStack) -> None:
        ready_sdk()
        robot = self._connect(cleanup)
        self._require_model(robot)
        if self._stop_wanted.is_set():  # before the rest of the preparation, which takes a while
            self._stop_wanted.clear()
            self._send_stop(robot)
            if self._closing.is_set():
                return
        calls_robot = robot if self._share_connection else self._connect_again(robot, cleanup)
        self._limits_deg = controller_settings.joint_limits_deg(robot)
        simulation_mode = controller_settings.in_simulation_mode(calls_robot)
        self._simulation_mode = bool(simulation_mode)
        self._start_feedback(robot)
        self._robot, self._calls_robot = robot, calls_robot
        self._share_connection = self._reconnect_wanted = False
        self._mark_connected()
        self._say(f"connected to {self._where}, controller generation {robot.robot_controller_version}")
        if calls_robot is robot:
            self._say("the controller took no second connection, so a gripper command may delay the targets")
        if simulation_mode is None:
            self._say("the controller does not give its run mode; make sure that it is not in simulation mode")
        else:
            ended = threading.Event()
            cleanup.callback(ended.set)
            threading.Thread(target=self._watch_run_mode, args=(ended,), name="run mode", daemon=True).start()
        self._watch(robot)

    def _connect(self, cleanup: contextlib.ExitStack) -> Any:
        robot = sdk.RoboticArm()
        # Also after a failed attempt: the SDK has five handles, and each attempt uses one.
        cleanup.callback(self._release, robot)
        if robot.rm_create_robot_arm(self._address, self._settings.port).id == -1:
            raise Refusal(f"no controller answers at {self._where}; check address, cable and power")
        return robot

    def _connect_again(self, first: Any, cleanup: contextlib.ExitStack) -> Any:
        """If the controller refuses a second connection, or drops the first for it, the next attempt uses one."""
        self._share_connection = True
        second = self._connect(cleanup)
        if first.rm_get_joint_degree()[0]:
            raise Refusal(f"the controller at {self._where} dropped a connection; reconnecting")
        self._share_connection = False
        return second

    def _release(self, robot: Any) -> None:
        with self._calling, self._sending:
            robot.rm_delete_robot_arm()

    def _require_model(self, robot: Any) -> None:
        _, info = robot.rm_get_robot_info()
        if (info["arm_model"], info["force_type"]) != ("RM_75", self._settings.variant):
            raise Refusal(
                f"the arm at {self._where} is an {info['arm_model']} {info['force_type']}, "
                f"not an RM_75 {self._settings.variant}; correct address or variant"
            )

    def _start_feedback(self, robot: Any) -> None:
        listen(robot, self._on_state)
        started_ns = time.monotonic_ns()
        here = own_address(self._address, self._settings.port)
        push = sdk.rm_realtime_push_config_t(
            cycle=1, enable=True, port=self._feedback_port, force_coordinate=-1, ip=here
        )
        if code := robot.rm_set_realtime_push(push):
            raise Refusal(f"the controller at {self._where} did not turn feedback on (code {code}); restart it")
        while self._last_feedback_ns() < started_ns and not self._closing.wait(0.005):
            if time.monotonic_ns() - started_ns > _SILENCE_NS:
                if self._unreadable_ns > started_ns:
                    raise Refusal(str(controller_settings.unreadable_feedback(robot)))
                raise Refusal(
                    f"no joint feedback arrives on UDP port {self._feedback_port}; "
                    "open it in the firewall, or set a feedback_port that is free"
                )

    def _watch(self, robot: Any) -> None:
        """Send each requested stop, until closed. Raises Refusal once the link is lost."""
        while True:
            if self._stop_wanted.wait(0.1):
                self._stop_wanted.clear()
                closing = self._closing.is_set()
                self._send_stop(robot)
                if closing:
                    return
            elif time.monotonic_ns() - self._last_feedback_ns() > _SILENCE_NS:
                raise Refusal(f"joint feedback from {self._where} has stopped; check cable and power")
            elif self._reconnect_wanted:
                raise Refusal(f"the controller at {self._where} dropped a connection; reconnecting")

    def _watch_run_mode(self, ended: threading.Event) -> None:
        """The mode can be changed on the teach pendant at any time. A stop must not wait for this thread's calls."""
        while not ended.wait(_RUN_MODE_EVERY_S):
            with self.connection() as robot:
                if robot is not None and (mode := controller_settings.in_simulation_mode(robot)) is not None:
                    self._simulation_mode = mode

    def _send_stop(self, robot: Any) -> None:
        """No lock is held, so the stop leaves at once, even during a Modbus call."""
        try:
            if (code := robot.rm_set_arm_slow_stop()) == _REFUSED:
                self._say("the arm refused a stop, as it does while it has an error; it is sent no more targets")
            elif code:
                self._say(f"the arm did not acknowledge a stop (code {code})")
                raise Refusal(f"the controller at {self._where} does not answer; check cable and power")
        except Exception:
            self._stop_wanted.set()
            raise

    def _last_feedback_ns(self) -> int:
        return self._feedback.received_ns if self._feedback else 0

    def _on_state(self, state: Any) -> None:
        received_ns = time.monotonic_ns()
        # A packet that the SDK could not parse still comes here, with zeros for joints.
        if state.errCode:
            self._unreadable_ns = received_ns
        elif state.arm_ip.decode(errors="replace") == self._address:
            self._feedback = Feedback(np.radians(state.joint_status.joint_position[:]), received_ns, state_error(state))


def own_address(address: str, port: int) -> str:
    """The address by which that controller reaches this computer. No packet is sent."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((address, port))
            return str(probe.getsockname()[0])
    except OSError as error:
        raise Refusal(f"no route to {address}:{port}: {error.strerror}; check the cable") from None


def state_error(state: Any) -> str:
    for code in state.err.err[: state.err.err_len]:
        if code:
            return f"the arm reports error {code:#06x} ({_SYSTEM_ERRORS.get(code, 'see its manual')}); {_CLEAR_REMEDY}"
    joints = state.joint_status
    for number, (enabled, code) in enumerate(zip(joints.joint_en_flag[:], joints.joint_err_code[:], strict=True), 1):
        if code:
            return f"joint{number} reports error {code:#06x}; {_CLEAR_REMEDY}"
        if not enabled:
            return f"joint{number} is not enabled; enable it on the teach pendant"
    return ""
