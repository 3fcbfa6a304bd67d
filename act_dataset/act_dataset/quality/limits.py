"""The thresholds of the quality rules. Each is a recorder setting, and each episode stores those it was recorded under.

This is the one place that declares them. It uses no pydantic, whose import would slow every `act-data` command.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any


def _limit(default: float, description: str, **bounds: float) -> Any:
    """The bounds have pydantic's names: gt, ge and le."""
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class QualityLimits:
    min_duration_s: float = _limit(2.0, "A shorter episode is rejected.", gt=0)
    max_duration_s: float = _limit(60.0, "An episode that reaches this length is rejected.", gt=0, le=600)
    min_sample_rate_hz: float = _limit(27.0, "Lowest mean rate of an episode's samples.", gt=0)
    max_sample_gap_ms: float = _limit(100.0, "Longest time between two samples.", gt=0)
    max_feedback_age_ms: float = _limit(
        50.0,
        "Oldest joint feedback that a sample may hold. In the Cartesian layout: longest time from an image to the "
        "nearest reading.",
        gt=0,
    )
    max_gripper_age_ms: float = _limit(
        150.0, "Longest time from an image to the nearest reading of the gripper. Cartesian layout only.", gt=0
    )
    min_camera_fps: float = _limit(27.0, "Lowest mean frame rate of each camera over an episode.", gt=0)
    max_frame_loss_ratio: float = _limit(
        0.01, "Largest share of a camera's frames that may be lost, not counting spare ones at 60 fps.", ge=0, le=1
    )
    max_repeat_skip_ratio: float = _limit(
        0.01,
        "Largest share of samples that may repeat or skip a frame, beyond what drift between the two clocks explains.",
        ge=0,
        le=1,
    )
    max_frame_age_ms: float = _limit(50.0, "Oldest image that a sample may hold.", gt=0)
    max_camera_skew_ms: float = _limit(50.0, "Largest difference between the arrival times of a sample's images.", gt=0)

    def to_attributes(self) -> dict[str, float]:
        return {f"limit_{name}": value for name, value in asdict(self).items()}

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, Any]) -> "QualityLimits":
        """A limit that the file does not state has its default. The file may be older than the rule."""
        return cls(**{limit.name: float(attributes.get(f"limit_{limit.name}", limit.default)) for limit in fields(cls)})
