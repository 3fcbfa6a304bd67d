"""What must hold before recording. Each check raises DataError, and changes nothing."""

import math
from collections.abc import Mapping
from pathlib import Path

from act_camera_lifecycle.driver import CameraInfo
from act_camera_lifecycle.feed import CameraFeed
from act_dataset.finding import DataError
from act_dataset.gripper import sample_is_open
from act_dataset.storage import disk
from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.control_sample import ControlSample
from act_lifecycle.interfaces.recorder_status import REASON_HOMING
from act_recorder_lifecycle.episode.samples import arm_fault, require_joint_count
from act_recorder_lifecycle.rows.cartesian_rows import CartesianScheme
from act_recorder_lifecycle.rows.joint_rows import JointScheme
from act_recorder_lifecycle.rows.scheme import Cameras, Feeds, Scheme
from act_recorder_lifecycle.settings import RecorderSettings


def find_feeds(shared: Mapping[str, object], settings: RecorderSettings) -> Feeds:
    feeds = {}
    for name in settings.camera_names:
        feed = shared.get(name)
        if not isinstance(feed, CameraFeed):
            raise DataError("camera_inactive", f"{name} is not in the recorder's container; add it to the config")
        feeds[name] = feed
    return feeds


def require_cameras(feeds: Feeds) -> dict[str, CameraInfo]:
    cameras = {}
    for name, feed in feeds.items():
        problem, info = feed.problem, feed.info
        if problem:
            raise DataError(problem.reason, problem.detail)
        if info is None:
            raise DataError("camera_inactive", f"{name} has not started; activate it")
        cameras[name] = info
    return cameras


def samples_absent(settings: RecorderSettings) -> DataError:
    return DataError(
        "samples_absent",
        f"no fresh control sample on {settings.sample_topic}, limit {settings.sample_timeout_s:g} s; "
        "check that teleop runs on this machine",
    )


def require_rig(settings: RecorderSettings, feeds: Feeds, sample: ControlSample | None, now_ns: int) -> Scheme:
    """The cameras and the arm are ready. Returns how an episode is made from them."""
    cameras = require_cameras(feeds)
    if sample is None or abs(now_ns - sample.control_monotonic_ns) > settings.sample_timeout_s * 1e9:
        raise samples_absent(settings)
    if fault := arm_fault(sample):
        raise DataError(fault.reason, fault.detail)
    if not sample.feedback_valid or not all(map(math.isfinite, sample.q_actual)):
        raise DataError("feedback_stale", "the arm's joint feedback is not valid; check its link")
    if (age_ms := sample.feedback_age_s * 1e3) > settings.max_feedback_age_ms:
        raise DataError(
            "feedback_stale",
            f"joint feedback is {age_ms:.0f} ms old, limit {settings.max_feedback_age_ms:g}; check the arm's link",
        )
    if not sample.joint_names:
        raise DataError("bad_shape", "joint_names has 0 joints, need 1 or more")
    require_joint_count(sample, len(sample.joint_names), "q_actual", "joint_lower_limits", "joint_upper_limits")
    scheme_class = CartesianScheme if sample.takes_poses else JointScheme
    scheme = scheme_class(settings, feeds, cameras, sample)
    if scheme.rate_hz < settings.min_sample_rate_hz:
        raise DataError(
            "sample_rate_low",
            f"{scheme.rate_source} gives {scheme.rate_hz:g} Hz, need {settings.min_sample_rate_hz:g}; "
            + scheme.rate_remedy,
        )
    _require_a_frame_for_each_row(scheme, cameras, settings.max_repeat_skip_ratio)
    if not sample.gripper_initialised:
        raise DataError("gripper_failed", "the gripper has not confirmed opening at start; see teleop's log")
    return scheme


def _require_a_frame_for_each_row(scheme: Scheme, cameras: Cameras, max_repeat_ratio: float) -> None:
    """An episode's own rules excuse these repeats, because they match the time that passed."""
    for name, info in cameras.items():
        if (repeat_ratio := 1 - info.fps / scheme.rate_hz) > max_repeat_ratio:
            raise DataError(
                "camera_slow",
                f"{scheme.rate_source} gives {scheme.rate_hz:g} Hz, but {name} gives {info.fps:g} fps, so "
                f"{repeat_ratio:.1%} of samples would repeat an image, limit {max_repeat_ratio * 100:g}%; "
                "raise stride or the camera's fps",
            )


def storage_place(settings: RecorderSettings) -> Path:
    """A folder on the disk that stores the episodes. The task folder may link to another disk, or not exist yet."""
    return settings.task_folder if settings.task_folder.is_dir() else settings.data_root


def require_storage(settings: RecorderSettings) -> int:
    """Returns the bytes that are free beyond what an episode needs to start."""
    disk.require_mounted(settings.data_root)
    try:
        free = disk.free_bytes(storage_place(settings))
    except OSError as error:
        raise DataError(
            "storage_gone", f"data_root {settings.data_root} is gone ({error.strerror}); mount its disk or restore it"
        ) from None
    needed = round(max(settings.min_free_gib, settings.reserve_gib) * disk.GIB)
    disk.require_room(settings.task_folder, free, needed)
    return free - needed


def require_start_state(sample: ControlSample, *, by_button: bool, rollout: bool) -> None:
    """The further checks when an episode starts. Only a start with B needs the left controller, which has Y."""
    if sample.source == Source.HOMING:
        raise DataError(REASON_HOMING, "the arm is homing; wait until it stops")
    if sample.gripper_failed:
        raise DataError("gripper_failed", "the last gripper command failed; press Trigger to try again")
    if rollout:
        return
    if not sample_is_open(sample):
        raise DataError("gripper_not_open", "the gripper is not confirmed open; open it with Trigger and wait")
    ages_s = {"right": sample.right_input_age_s}
    if by_button:
        ages_s["left"] = sample.left_input_age_s
    for hand, age_s in ages_s.items():
        if age_s > sample.input_timeout_s:
            silence = f"has been silent for {age_s:.1f} s" if math.isfinite(age_s) else "has sent nothing"
            raise DataError(
                "input_stale", f"the {hand} controller {silence}, limit {sample.input_timeout_s:g} s; wake it"
            )
