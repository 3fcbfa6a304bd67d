"""Which of the recorder's rules apply to a file."""

from act_dataset.layouts.detection import LayoutKind
from act_dataset.quality.cartesian_rules import CartesianRules
from act_dataset.quality.joint_rules import JointRules
from act_dataset.quality.rules import EpisodeRules
from act_dataset.reader import Episode


def rules_of(episode: Episode) -> EpisodeRules | None:
    """None for a file from another recorder, which lacks the times that the rules need."""
    if episode.layout.kind is LayoutKind.JOINT:
        return JointRules(episode.robot, episode.attributes)
    if episode.layout.kind is LayoutKind.CARTESIAN:
        return CartesianRules(episode.robot, episode.attributes)
    return None
