"""The recorder's settings. Importing them needs neither ROS nor h5py."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, create_model, field_validator, model_validator

from act_dataset.quality.limits import QualityLimits
from act_dataset.robots import RM75
from act_dataset.robots.arms import default_cameras
from act_dataset.robots.description import NAME_PATTERN
from act_lifecycle.interfaces.names import RECORDER_COMMAND_TOPIC, RECORDER_TEXT_TOPIC, ArmNames
from act_lifecycle.settings import Settings, UserPath, UserText

_DEFAULT_ROBOT = RM75.name
_DEFAULT_SAMPLES = "/" + ArmNames.of("right", _DEFAULT_ROBOT).sample_topic
_TOPIC = r"^(/[A-Za-z_][A-Za-z0-9_]*)+$"

# Every quality limit is a setting, with the default, bounds and description that QualityLimits declares.
if TYPE_CHECKING:

    class _LimitSettings(Settings, QualityLimits): ...  # type: ignore[misc]

else:
    _LimitSettings = create_model(
        "_LimitSettings",
        __base__=Settings,
        **{limit.name: (float, Field(limit.default, **limit.metadata)) for limit in dataclasses.fields(QualityLimits)},
    )


class RecorderSettings(_LimitSettings):  # type: ignore[misc]  # frozen by model_config, which mypy does not see
    robot: str = Field(_DEFAULT_ROBOT, pattern=NAME_PATTERN)
    """The robot's name, which gives the defaults of `sample_topic` and `cameras`. The layout follows the arm itself."""
    cameras: tuple[Annotated[str, Field(pattern=NAME_PATTERN)], ...] = ()
    """The cameras to record, by name. Unset, the robot's usual ones. An arm that takes poses records only one."""
    data_root: UserPath = Path("~/ACT_Data")
    """The folder that holds one folder per task."""
    task_name: UserText = "tomato_pick"
    """The task's folder under `data_root`."""
    prompt: UserText = Field("Pick the tomato and put it in the basket.", min_length=1, max_length=2000)
    """The task in words, stored in each episode for policies that read language."""
    operator: UserText = Field("", max_length=100)
    """Who drives. Stored in each episode; `act label` changes it between episodes."""
    scene: UserText = Field("", max_length=2000)
    """A note on the plant, light or place. The same."""
    software_version: str = "unknown"
    """Set by the launcher, and stored in each episode."""
    rig_configuration: str = "{}"
    """The other nodes' settings as JSON. The same."""

    stride: int = Field(3, ge=1, le=30)
    """Every this many control cycles become one sample: 3 turns 90 Hz into 30 Hz. Joint layout only."""
    discard_hold_s: float = Field(1.0, gt=0, le=10)
    """How long Y must be held to discard an episode."""
    gripper_wait_s: float = Field(3.0, ge=0, le=30)
    """How long saving waits for a gripper command that is still running."""

    min_free_gib: float = Field(4.0, ge=0)
    """Free space needed to start an episode."""
    reserve_gib: float = Field(0.25, ge=0.01)
    """An episode is rejected once less than this is free, while its file can still be closed."""
    write_backlog_s: float = Field(2.0, ge=0.1, le=10)
    """How far the disk may fall behind. Each second holds 55 MB of memory."""
    sample_timeout_s: float = Field(0.5, ge=0.1, le=10)
    """No control sample for this long is a fault."""

    sample_topic: str = Field(_DEFAULT_SAMPLES, pattern=_TOPIC)
    """Where teleop publishes ActControlSample. The default follows `robot`."""
    status_topic: str = Field(RECORDER_TEXT_TOPIC, pattern=_TOPIC)
    """Where the recorder publishes its state as text. Fixed when the node starts."""
    command_topic: str = Field(RECORDER_COMMAND_TOPIC, pattern=_TOPIC)
    """Where Int32 commands arrive: 1 start, 2 save, 0 discard."""

    @model_validator(mode="before")
    @classmethod
    def _topic_of_the_robot(cls, values: Any) -> Any:
        # A node gives every default as if it had been typed, so the default robot's topic counts as unset.
        if not isinstance(values, dict) or values.get("sample_topic", _DEFAULT_SAMPLES) != _DEFAULT_SAMPLES:
            return values
        return {**values, "sample_topic": "/" + ArmNames.of("right", values.get("robot", _DEFAULT_ROBOT)).sample_topic}

    @field_validator("cameras")
    @classmethod
    def _each_camera_once(cls, cameras: tuple[str, ...]) -> tuple[str, ...]:
        for name in cameras:
            if cameras.count(name) > 1:
                raise ValueError(f"{name} is listed {cameras.count(name)} times; list each camera once")
        return cameras

    @field_validator("task_name")
    @classmethod
    def _one_folder_name(cls, name: str) -> str:
        # Letters of any script, and nothing that exFAT or a shell would read differently.
        plain = all(letter.isalnum() or letter in "_-." for letter in name)
        if not (plain and 0 < len(name.encode()) <= 100 and name[0] not in ".-" and name[-1] != "."):
            raise ValueError(
                f"{name!r:.60} is not one folder name; use up to 100 bytes of letters, digits, _ - and . "
                "such as tomato_pick"
            )
        return name

    @model_validator(mode="after")
    def _durations_in_order(self) -> "RecorderSettings":
        if self.min_duration_s >= self.max_duration_s:
            raise ValueError(
                f"min_duration_s is {self.min_duration_s:g}, not below max_duration_s {self.max_duration_s:g}; "
                "every episode would be rejected"
            )
        return self

    @property
    def camera_names(self) -> tuple[str, ...]:
        return self.cameras or default_cameras(self.robot)

    @property
    def task_folder(self) -> Path:
        return self.data_root / self.task_name

    @property
    def for_rollouts(self) -> "RecorderSettings":
        return self.model_copy(update={"task_name": f"{self.task_name}_rollouts"})

    @property
    def limits(self) -> QualityLimits:
        return QualityLimits(**{field.name: getattr(self, field.name) for field in dataclasses.fields(QualityLimits)})
