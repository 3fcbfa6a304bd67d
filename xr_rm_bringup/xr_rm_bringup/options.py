"""Which rig to start. Only the standard library: the launch file runs in ROS's Python, not the nodes'."""

from dataclasses import dataclass, replace
from pathlib import Path

from act_lifecycle.environment.remembered import recall, remember, remembered_file
from act_lifecycle.errors import Refusal
from xr_rm_bringup.rigs.description import RigDescription
from xr_rm_bringup.rigs.table import DEFAULT_RIG, find_rig

ARMS = ("left", "right", "both")


@dataclass(frozen=True)
class RigOptions:
    arm: str = "right"
    use_mock: bool = False
    use_sim: bool = False
    record_act: bool = False
    config: Path | None = None
    data_root: Path | None = None
    udp_port: int | None = None
    rig: str = DEFAULT_RIG
    monitor: bool = False
    namespace: str = ""
    """Such as /rig_a, or empty for none: a result of `parse_namespace`."""

    def __post_init__(self) -> None:
        description = self.description
        if self.arm not in ARMS:
            raise Refusal(f"arm is {self.arm!r}; use left, right or both")
        if not set(self.sides) <= set(description.sides):
            [side] = description.sides
            raise Refusal(
                f"the {self.rig} rig has one arm, driven by the {side} hand, but arm is {self.arm}; use {side}"
            )
        if self.use_sim and description.simulation is None:
            raise Refusal(f"the simulator has no model of the {self.rig} rig; start it without the simulator")
        if self.use_mock and self.use_sim:
            raise Refusal("the mock arm and the simulator cannot both be used; choose one")
        if self.record_act and self.arm != "right":
            raise Refusal(f"recording needs the right arm alone, but arm is {self.arm}; use right, or do not record")
        if self.record_act and self.use_mock:
            raise Refusal(
                "the mock arm cannot be recorded; use the simulator, or the real arm: no --mock, or use_mock:=false"
            )
        if self.monitor and not self.record_act:
            raise Refusal("the monitor follows the recorder, which is off; record too, or leave the monitor out")

    @property
    def description(self) -> RigDescription:
        return find_rig(self.rig)

    @property
    def sides(self) -> tuple[str, ...]:
        return ("left", "right") if self.arm == "both" else (self.arm,)


def choose_settings(options: RigOptions) -> tuple[RigOptions, str]:
    """The options with the settings file to use, and words that name it for the user.

    A remembered file describes one real rig and its task folder. So it is never used for another kind of rig, for the
    simulator, for the mock, or in a namespace, where the rig may be a second one with another arm.
    """
    if options.config:
        return options, str(options.config)
    if not (options.use_sim or options.use_mock or options.namespace):
        remedy = f"run `act setup --rig {options.rig} --config FILE` with its new place, or `act doctor --init`"
        if config := recall("settings", options.rig, remedy):
            return replace(options, config=config), f"{config} (remembered in {remembered_file()})"
    return options, "the packaged one"


def remember_settings(rig: str, config: Path) -> str:
    """Returns a line that tells the user what changed."""
    return f"{remember('settings', rig, config)}. The real {rig} rig now uses it when no other is given"
