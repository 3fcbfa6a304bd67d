"""Which rig to start. Only the standard library: the launch file runs in ROS's Python, not the nodes'."""

from dataclasses import dataclass
from pathlib import Path

from act_lifecycle.errors import Refusal

RIGS = ("rm75", "cr5")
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
    rig: str = "rm75"
    monitor: bool = False

    def __post_init__(self) -> None:
        if self.rig not in RIGS:
            raise Refusal(f"rig is {self.rig!r}; use {' or '.join(RIGS)}")
        if self.rig == "cr5" and self.arm != "right":
            raise Refusal(f"the CR5 rig has one arm, driven by the right hand, but arm is {self.arm}; use right")
        if self.arm not in ARMS:
            raise Refusal(f"arm is {self.arm!r}; use left, right or both")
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
    def sides(self) -> tuple[str, ...]:
        return ("left", "right") if self.arm == "both" else (self.arm,)
