"""The recorder's own preflight, alignment and rules, run on a still arm and given camera streams."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from act_camera_lifecycle.feed import CameraFeed
from act_camera_lifecycle.frame_buffer import FrameBuffer
from act_dataset.finding import DataError, Finding
from act_recorder_lifecycle.episode.preflight import require_rig
from act_recorder_lifecycle.rows.scheme import Scheme
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.doctor.stream import Stream
from xr_rm_teleop.control.cycle import ControlCycle
from xr_rm_teleop.control.gripper import OPEN, GripperWorker
from xr_rm_teleop.nodes.sample_message import SampleWriter
from xr_rm_teleop.robots.description import MOCK_DRIVER
from xr_rm_teleop.robots.drivers import arm_kinematics, open_devices
from xr_rm_teleop.robots.mock import MockArm
from xr_rm_teleop.settings import TeleopSettings

_START_NS = 10**10
_LEAD_NS = 10**9  # the cameras stream for this long before an episode
_CYCLE_JITTER_NS = 100_000
_BUFFERED_FRAMES = 64


class RecorderModel:
    """Raises DataError if the recorder would refuse to start. `feedback_period_s` is 0 where it is not known."""

    def __init__(
        self, recorder: RecorderSettings, arm: TeleopSettings, streams: Mapping[str, Stream], feedback_period_s: float
    ) -> None:
        self._settings = recorder
        self._streams = {name: streams[name] for name in recorder.camera_names}
        self._feedback_period_ns = max(round(feedback_period_s * 1e9), 1)
        self._first = _first_sample(arm)
        scheme, _ = self._start()
        self.bytes_per_s = scheme.rate_hz * scheme.layout.image_bytes

    def rejections(self, count: int, duration_s: float) -> list[Finding]:
        """Why each of `count` episodes was rejected, for those that were. The same on every call."""
        random = np.random.default_rng(0)
        findings = []
        for index in range(count):
            try:
                findings += self._episode(duration_s, (index + 0.5) / count, random)
            except DataError as error:
                findings.append(error.finding)
        return findings

    def _start(self) -> tuple[Scheme, dict[str, CameraFeed]]:
        feeds = {}
        for name, stream in self._streams.items():
            feeds[name] = CameraFeed(None, stream.info, FrameBuffer(_BUFFERED_FRAMES))
            feeds[name].frames.append(next(stream.frames(_START_NS - 2 * _LEAD_NS, np.random.default_rng(0))))
        return require_rig(self._settings, feeds, self._sample(0, _START_NS), _START_NS), feeds

    def _episode(self, duration_s: float, phase: float, random: np.random.Generator) -> list[Finding]:
        """`phase` is the first camera's, as a share of its period. The others' are drawn."""
        scheme, feeds = self._start()
        rules, alignment, rows = scheme.rules(scheme.attributes()), scheme.alignment(), []
        arrivals = {}
        for name, stream in self._streams.items():
            arrivals[name] = stream.frames(_START_NS - _LEAD_NS + round(phase * 1e9 / stream.info.fps), random)
            phase = random.random()
        due = {name: next(frames) for name, frames in arrivals.items()}
        period_s = self._first["control_period_s"]
        for sequence, late_ns in enumerate(random.integers(_CYCLE_JITTER_NS, size=round(duration_s / period_s) + 1)):
            now_ns = _START_NS + round(sequence * period_s * 1e9) + int(late_ns)
            for name, frames in arrivals.items():
                while due[name].host_ns <= now_ns:
                    feeds[name].frames.append(due[name])
                    due[name] = next(frames)
            rows += [scheme.row_and_images(aligned)[0] for aligned in alignment.add(self._sample(sequence, now_ns))]
        columns = scheme.layout.empty_rows(len(rows))
        columns[:] = rows
        finding = next(rules.findings(columns), None)
        return [finding] if finding else []

    def _sample(self, sequence: int, now_ns: int) -> Any:
        sample = SimpleNamespace(**self._first)
        sample.control_seq, sample.control_monotonic_ns = sequence, now_ns
        sample.command_sent, sample.action_valid, sample.action_monotonic_ns = True, True, now_ns
        sample.feedback_monotonic_ns = now_ns - now_ns % self._feedback_period_ns
        if sample.measures_gripper:
            sample.gripper_monotonic_ns = now_ns
        return sample


def _first_sample(arm: TeleopSettings) -> dict[str, Any]:
    """The fields of what teleop publishes with these settings, once a mock gripper has opened."""

    def say(_text: str) -> None:
        """A mock has nothing to tell."""

    arm = arm.model_copy(update={"driver": MOCK_DRIVER})
    gripper = GripperWorker(open_devices(arm, say)[1], say, arm.gripper_open_from)
    mock = MockArm(np.radians(arm.home_deg or arm.description.mock_start_deg), lambda: _START_NS)
    cycle = ControlCycle(arm, arm_kinematics(arm), mock, gripper, lambda: _START_NS, say)
    cycle.run([])
    gripper.request(OPEN)
    gripper.work(0)
    message = SampleWriter(cycle).fill(cycle.run([]), _START_NS)
    return {field: getattr(message, field) for field in message.get_fields_and_field_types()}
