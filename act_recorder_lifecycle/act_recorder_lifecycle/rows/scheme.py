"""What differs between the layouts: alignment, columns and rules. The rest of the recorder is shared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from act_camera_lifecycle.driver import CameraInfo, Frame
from act_camera_lifecycle.feed import CameraFeed
from act_dataset.finding import DataError
from act_dataset.layouts.common import TIME_SOURCES, description_attributes, serial_attribute
from act_dataset.layouts.table import Column, Image, Layout
from act_dataset.quality.rules import EpisodeRules
from act_dataset.samples import robot_of
from act_lifecycle.interfaces.control_sample import ControlSample
from act_recorder_lifecycle.rows.alignment import Aligned, Alignment
from act_recorder_lifecycle.rows.provenance import provenance
from act_recorder_lifecycle.settings import RecorderSettings

Cameras = Mapping[str, CameraInfo]
Feeds = Mapping[str, CameraFeed]


class Scheme(ABC):
    """How episodes are made from these cameras and this arm, as they are now. `sample` is the arm's latest."""

    rate_remedy: str
    """What to do about too few rows a second."""

    def __init__(self, settings: RecorderSettings, feeds: Feeds, cameras: Cameras, sample: ControlSample) -> None:
        self._settings, self._feeds, self._cameras, self._sample = settings, feeds, cameras, sample
        self.simulated: bool = sample.simulated or any(info.simulated for info in cameras.values())
        self.robot = robot_of(sample, tuple(cameras))
        self.layout = self._layout()

    @property
    @abstractmethod
    def rate_hz(self) -> float:
        """The nominal rate of rows, as an int when it is whole."""

    @property
    @abstractmethod
    def rate_source(self) -> str:
        """What sets that rate, for a message."""

    @abstractmethod
    def rules(self, attributes: Mapping[str, Any]) -> EpisodeRules:
        """The quality rules for an episode with these root attributes."""

    @abstractmethod
    def alignment(self) -> Alignment:
        """A new one, for one episode."""

    def row_and_images(self, aligned: Aligned) -> tuple[tuple[Any, ...], list[Image]]:
        """One sample in the layout's order. Raises DataError if it does not fit."""
        values = self._values(aligned)
        images = [_fitting(values[column.path], column) for column in self.layout.images]
        return tuple(values[column.path] for column in self.layout.columns), images

    def attributes(self) -> dict[str, Any]:
        """The root attributes that are known before the episode starts."""
        settings, sample = self._settings, self._sample
        return {
            **description_attributes(self.robot),
            **{serial_attribute(name): info.serial for name, info in self._cameras.items()},
            **settings.limits.to_attributes(),
            **provenance(settings, self._feeds, sample),
            "sim": self.simulated,
            "task_name": settings.task_name,
            "prompt": settings.prompt,
            "sample_rate_hz": self.rate_hz,
            "arm": sample.arm,
            "joint_lower_limits": np.array(sample.joint_lower_limits),
            "joint_upper_limits": np.array(sample.joint_upper_limits),
            "max_joint_speed": sample.max_joint_speed,
            "max_tcp_speed": sample.max_tcp_speed,
            "workspace_min": np.array(sample.workspace_min),
            "workspace_max": np.array(sample.workspace_max),
            **self._own_attributes(),
        }

    @abstractmethod
    def _layout(self) -> Layout: ...

    @abstractmethod
    def _own_attributes(self) -> dict[str, Any]: ...

    @abstractmethod
    def _values(self, aligned: Aligned) -> dict[str, Any]:
        """Every column and image, by path."""


def exposure_of(frame: Frame) -> tuple[int, int]:
    """The exposure time to store, and the code of its source. The arrival stands in for a time that is unknown."""
    if frame.exposed_ns is None:
        return frame.host_ns, TIME_SOURCES.index("arrival")
    return frame.exposed_ns, TIME_SOURCES.index(frame.time_source.value)


def _fitting(image: Image, column: Column) -> Image:
    if image.shape != column.shape or image.dtype != column.dtype:
        name, got = column.path.rpartition("/")[2], f"{image.dtype} {image.shape}"
        raise DataError("image_format", f"{name} gave {got}, need {column.dtype} {column.shape}")
    return np.ascontiguousarray(image)
