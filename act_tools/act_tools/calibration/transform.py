"""The saved result of a hand-eye calibration."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import BadSetting, Settings, validate
from act_tools.calibration.documents import read_document, write_document

_Metres = Annotated[float, Field(ge=-20, le=20)]
_FrameName = Annotated[str, Field(pattern=r"^\w[\w/.-]*$")]
_SUMMARY_KEY = "calibration"


class Transform(Settings):
    """The child frame's pose in the parent frame."""

    frame_id: _FrameName
    child_frame_id: _FrameName
    translation_m: tuple[_Metres, _Metres, _Metres]
    quaternion_xyzw: tuple[float, float, float, float]

    @field_validator("quaternion_xyzw")
    @classmethod
    def _unit(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs((norm := math.hypot(*quaternion)) - 1) > 0.002:
            raise ValueError(f"has length {norm:.4g}, not 1; check its four numbers")
        return quaternion


def read_transform(path: Path) -> Transform:
    try:
        return validate(Transform, {key: value for key, value in read_document(path).items() if key != _SUMMARY_KEY})
    except BadSetting as bad:
        raise Refusal(f"{path}: {bad}") from None


def write_transform(path: Path, transform: Transform, summary: Mapping[str, Any]) -> None:
    write_document(path, {**transform.model_dump(mode="json"), _SUMMARY_KEY: dict(summary)})
