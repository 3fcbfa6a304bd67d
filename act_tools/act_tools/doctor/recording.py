"""Whether the settings can record at all, and how many episodes the cameras as measured would save."""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence

from act_camera_lifecycle.settings import CameraSettings
from act_dataset.finding import DataError, Finding
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.doctor.line import Line
from act_tools.doctor.recorder_model import RecorderModel
from act_tools.doctor.stream import Stream
from xr_rm_teleop.settings import TeleopSettings

_SETTINGS_EPISODES, _SETTINGS_EPISODE_S = 10, 5.0
_YIELD_EPISODES, _YIELD_EPISODE_S = 25, 20.0
_GOOD_YIELD, _LEAST_YIELD = 0.9, 0.5
_NARROWEST_DURATIONS_S = 2.0  # a person cannot time a pick more closely

_RATES = "make each camera's fps a whole multiple of control_rate_hz / stride"
_DURATIONS = "move min_duration_s and max_duration_s further apart"
_REMEDIES = {
    "camera_frame_stale": "raise the camera's fps, or max_frame_age_ms",
    "camera_skew": "raise the cameras' fps, or max_camera_skew_ms",
    "camera_slow": "raise the camera's fps, or lower min_camera_fps",
    "camera_repeat_skip": f"{_RATES}, or raise max_repeat_skip_ratio",
    "sample_rate_low": "lower min_sample_rate_hz",
    "sample_gap": "raise the rate of samples, or max_sample_gap_ms",
    "feedback_stale": "raise max_feedback_age_ms",
    "control_sample_lost": "raise control_rate_hz, or max_feedback_age_ms",
    "gripper_stale": "raise max_gripper_age_ms",
    "too_short": _DURATIONS,
    "too_long": _DURATIONS,
}


def check_settings(
    recorder: RecorderSettings, arm: TeleopSettings, cameras: Mapping[str, CameraSettings]
) -> Generator[Line, None, float | None]:
    """Returns an episode's bytes a second, or None if the settings cannot record."""

    def model(choice: int) -> RecorderModel:
        streams = {name: Stream.flawless(camera, camera.fps_choices[choice]) for name, camera in cameras.items()}
        return RecorderModel(recorder, arm, streams, 0)

    try:
        if problem := _wiring_problem(recorder, arm) or _flawless_problem(best := model(0), recorder):
            yield Line("FAIL", "recording", problem)
            return None
    except DataError as error:
        yield Line("FAIL", "recording", error.finding.detail)
        return None

    warnings = []
    if any(len(cameras[name].fps_choices) > 1 for name in recorder.camera_names):
        try:
            problem = _flawless_problem(model(-1), recorder)
        except DataError as error:
            problem = error.finding.detail
        if problem:
            warnings.append(f"if a camera offers only its lower rate, {problem}")
    if recorder.max_duration_s - recorder.min_duration_s < _NARROWEST_DURATIONS_S:
        window = f"{recorder.min_duration_s:g} to {recorder.max_duration_s:g} s"
        warnings.append(f"only an episode of {window} is saved; {_DURATIONS}")
    if not arm.gripper.open_on_start:
        warnings.append("recording may wait for the first press of Trigger; set gripper.open_on_start: true")
    for warning in warnings:
        yield Line("warn", "recording", warning)
    if not warnings:
        yield Line("ok", "recording", "with flawless devices, these settings save every episode")
    return best.bytes_per_s


def check_yield(
    recorder: RecorderSettings, arm: TeleopSettings, streams: Mapping[str, Stream], feedback_period_s: float
) -> Line:
    if missing := [name for name in recorder.camera_names if name not in streams]:
        return Line("skip", "yield", f"needs {' and '.join(missing)}")
    duration_s = _allowed_duration_s(recorder, _YIELD_EPISODE_S)
    try:
        rejections = RecorderModel(recorder, arm, streams, feedback_period_s).rejections(_YIELD_EPISODES, duration_s)
    except DataError as error:
        return Line("FAIL", "yield", error.finding.detail)
    saved = _YIELD_EPISODES - len(rejections)
    text = f"{saved} of {_YIELD_EPISODES} episodes of {duration_s:g} s would be saved"
    if saved >= _GOOD_YIELD * _YIELD_EPISODES:
        return Line("ok", "yield", text)
    finding = _commonest(rejections)
    remedy = _REMEDIES.get(finding.reason, "")
    if finding.reason.startswith("camera_"):
        remedy = "add light, give each camera its own USB 3 port, close other programs, and use 60 fps if it has that"
    text += f", most others rejected as {finding}; {remedy}"
    return Line("warn" if saved >= _LEAST_YIELD * _YIELD_EPISODES else "FAIL", "yield", text)


def _wiring_problem(recorder: RecorderSettings, arm: TeleopSettings) -> str:
    if not arm.gripper.fitted:
        return "gripper.model is none, and an episode starts only with an open gripper; fit one and name its model"
    if recorder.sample_topic != arm.sample_topic:
        return f"sample_topic is {recorder.sample_topic}, but teleop publishes on {arm.sample_topic}; use that"
    if len({recorder.sample_topic, recorder.status_topic, recorder.command_topic}) < 3:
        return "two of sample_topic, status_topic and command_topic are the same; give each its own name"
    return ""


def _flawless_problem(model: RecorderModel, recorder: RecorderSettings) -> str:
    rejections = model.rejections(_SETTINGS_EPISODES, _allowed_duration_s(recorder, _SETTINGS_EPISODE_S))
    if not rejections:
        return ""
    finding = _commonest(rejections)
    remedy = _REMEDIES.get(finding.reason, "see docs/recording.md")
    return f"flawless devices lose {len(rejections)} of {_SETTINGS_EPISODES} episodes to {finding}; {remedy}"


def _allowed_duration_s(recorder: RecorderSettings, wanted_s: float) -> float:
    margin_s = min((recorder.max_duration_s - recorder.min_duration_s) / 2, 1.0)
    return min(max(wanted_s, recorder.min_duration_s + margin_s), recorder.max_duration_s - margin_s)


def _commonest(findings: Sequence[Finding]) -> Finding:
    counts = Counter(finding.reason for finding in findings)
    return max(findings, key=lambda finding: counts[finding.reason])
