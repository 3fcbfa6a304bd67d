"""Who recorded an episode, when, with what and how it was set up."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from act_camera_lifecycle.feed import CameraFeed
from act_lifecycle.interfaces.control_sample import ControlSample
from act_recorder_lifecycle.settings import RecorderSettings


def started_at(sample: ControlSample) -> str:
    """Local time with its offset, so that an episode stays on the day on which it was recorded."""
    stamp = sample.header.stamp
    return datetime.fromtimestamp(stamp.sec + stamp.nanosec / 1e9).astimezone().isoformat(timespec="milliseconds")


def provenance(settings: RecorderSettings, feeds: Mapping[str, CameraFeed], sample: ControlSample) -> dict[str, Any]:
    # These nodes' parameters may have been changed since the rig started.
    configuration = json.loads(settings.rig_configuration) | {
        "recorder": settings.model_dump(mode="json", exclude={"rig_configuration", "software_version"}),
        "cameras": {name: feed.settings.model_dump(mode="json") for name, feed in feeds.items() if feed.settings},
    }
    attributes: dict[str, Any] = {
        "operator": settings.operator,
        "scene": settings.scene,
        "started_at": started_at(sample),
        "software_version": settings.software_version,
        "configuration": json.dumps(configuration, ensure_ascii=False),
    }
    for name, feed in feeds.items():
        known = _camera_attributes(feed, sample.control_monotonic_ns).items()
        attributes |= {f"{name}_{key}": value for key, value in known if value is not None}
    return attributes


def _camera_attributes(feed: CameraFeed, now_ns: int) -> dict[str, Any]:
    assert feed.info is not None  # the preflight has passed
    info, lens, frame = feed.info, feed.info.intrinsics, feed.frames.newest_not_after(now_ns)
    return {
        "model": info.model,
        "intrinsics": lens and np.array([lens.fx, lens.fy, lens.cx, lens.cy]),
        "distortion": lens and np.array([*lens.distortion, *[0.0] * (8 - len(lens.distortion))], float),
        "exposure_locked": info.exposure_us is not None,
        "exposure_us": info.exposure_us or (frame and frame.exposure_us),
        "gain": info.gain,
        "white_balance_k": info.white_balance_k,
    }
