"""The thresholds of the quality rules. Each episode stores those it was recorded under."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any


@dataclass(frozen=True)
class QualityLimits:
    min_duration_s: float = 2.0
    max_duration_s: float = 60.0
    min_sample_rate_hz: float = 27.0
    max_sample_gap_ms: float = 100.0
    max_feedback_age_ms: float = 50.0
    max_gripper_age_ms: float = 150.0
    min_camera_fps: float = 27.0
    max_frame_loss_ratio: float = 0.01
    max_repeat_skip_ratio: float = 0.01
    max_frame_age_ms: float = 50.0
    max_camera_skew_ms: float = 50.0

    def to_attributes(self) -> dict[str, float]:
        return {f"limit_{name}": value for name, value in asdict(self).items()}

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, Any]) -> "QualityLimits":
        """A limit that the file does not state, perhaps being older than the rule, takes its default."""
        return cls(**{field.name: float(attributes.get(f"limit_{field.name}", field.default)) for field in fields(cls)})
