"""The names of the rig's nodes, topics and services. No ROS import, so that settings can use them.

Nodes use only relative names, which ROS puts under the rig's namespace. Settings write a name as it is with no
namespace, with a leading slash, so those pass through `relative`.
"""

import re
from dataclasses import dataclass

RECEIVER_NODE = "udp_controller_receiver"
RECORDER_NODE = "act_episode_recorder"
POLICY_NODE = "act_policy"
CONTAINER_NODE = "act_container"

HEALTH_TOPIC = "act/node_health"
DIAGNOSTICS_TOPIC = "diagnostics"
# The defaults of two settings.
RECORDER_TEXT_TOPIC = "/act/recording_status"
RECORDER_COMMAND_TOPIC = "/recorder/command"

_SAMPLE_TOPIC = re.compile(r"xr_rm/(left|right)_(\w+)/act_control_sample")


def relative(name: str) -> str:
    """A name from a setting, in the form that keeps it inside the node's namespace."""
    return name.lstrip("/")


def recorder_status_topic(text_topic: str = RECORDER_TEXT_TOPIC) -> str:
    """Where RecorderStatus messages go. It follows the text topic, so that two recorders never share it."""
    return f"{relative(text_topic)}/structured"


def controller_topic(hand: str) -> str:
    return f"xr/{hand}_controller"


@dataclass(frozen=True)
class ArmNames:
    """The topics and services of one arm's teleop."""

    arm: str
    """The side and the robot, such as right_rm75."""

    @classmethod
    def of(cls, side: str, robot: str) -> "ArmNames":
        return cls(f"{side}_{robot}")

    @classmethod
    def from_sample_topic(cls, topic: str) -> "ArmNames | None":
        """The arm that publishes its control samples on the relative name `topic`. None for any other topic."""
        match = _SAMPLE_TOPIC.fullmatch(topic)
        return cls.of(match[1], match[2]) if match else None

    @property
    def side(self) -> str:
        return self.arm.partition("_")[0]

    @property
    def robot(self) -> str:
        return self.arm.partition("_")[2]

    def resolve(self, name: str) -> str:
        """The relative name of one of this arm's topics or services."""
        return f"xr_rm/{self.arm}/{name}"

    @property
    def sample_topic(self) -> str:
        return self.resolve("act_control_sample")

    @property
    def action_chunk_topic(self) -> str:
        return self.resolve("action_chunk")

    @property
    def open_run_service(self) -> str:
        return self.resolve("open_run")

    @property
    def close_run_service(self) -> str:
        return self.resolve("close_run")
