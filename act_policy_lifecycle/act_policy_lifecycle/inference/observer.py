"""Observations from a container's cameras and teleop's samples, paired as the recorder pairs them."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_camera_lifecycle.feed import CameraFeed
from act_dataset.observation import build_observation
from act_dataset.robots import Robot
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.control_sample import ControlSample
from act_policy_lifecycle.inference.replies import ResolvedSettings
from act_policy_lifecycle.inference.settings import PolicySettings
from act_policy_lifecycle.session.state import state_of

_RETRY_S = 0.3  # one late frame delays an observation; it does not end the run
_POLL_S = 0.003


@dataclass(frozen=True)
class Observation:
    message: dict[str, Any]
    sample: ControlSample
    image_ns: int
    """When the oldest of its images arrived."""


@dataclass(frozen=True)
class Observer:
    robot: Robot
    settings: PolicySettings
    terms: ResolvedSettings
    shared: Mapping[str, object]
    newest_sample: Callable[[], ControlSample]

    def observe(self, stop: threading.Event, not_before_ns: int = 0) -> Observation:
        """Returns a fresh observation. Raises Refusal if the state or an image stays too old."""
        deadline_s = time.monotonic() + _RETRY_S
        while True:
            try:
                return self._fresh(not_before_ns)
            except Refusal:
                if time.monotonic() > deadline_s or stop.wait(_POLL_S):
                    raise

    def _fresh(self, not_before_ns: int) -> Observation:
        sample, limit_ms = self.newest_sample(), self.settings.max_age_ms
        now_ns = time.monotonic_ns()
        age_ms = (now_ns - sample.feedback_monotonic_ns) / 1e6
        if not sample.feedback_valid or age_ms > limit_ms or sample.control_monotonic_ns < not_before_ns:
            raise Refusal(f"the arm's state is {age_ms:.0f} ms old, limit {limit_ms:g}; see `act status`")
        images: dict[str, NDArray[np.uint8]] = {}
        image_ns = now_ns
        for camera in self.robot.cameras:
            if not isinstance(feed := self.shared.get(camera), CameraFeed):
                raise Refusal(f"the policy needs {camera}, which this rig lacks")
            if problem := feed.problem:
                raise Refusal(problem.detail)
            if (frame := feed.frames.newest_not_after(sample.control_monotonic_ns)) is None:
                raise Refusal(f"{camera} has no image from the time of the arm's state; see `act status`")
            if (age_ms := (now_ns - frame.host_ns) / 1e6) > limit_ms:
                raise Refusal(f"{camera}: its image is {age_ms:.0f} ms old, limit {limit_ms:g}; check its cable")
            images[camera], image_ns = frame.image, min(image_ns, frame.host_ns)
        try:
            state = state_of(self.robot, sample)
            message = build_observation(self.robot, state, images, self.terms.prompt, self.terms.resize_size)
        except ValueError as error:
            raise Refusal(str(error)) from None
        return Observation(message, sample, image_ns)
