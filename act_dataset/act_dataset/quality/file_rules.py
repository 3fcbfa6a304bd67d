"""Which of the recorder's rules a file is held to."""

from act_dataset.layouts import cr5_layout
from act_dataset.quality.cartesian_rules import Cr5Rules
from act_dataset.quality.rules import Rules, TakeRules
from act_dataset.reader import Episode
from act_dataset.robots import RM75


def rules_of(episode: Episode) -> TakeRules | None:
    """None for a file from another recorder, which lacks the times that the rules need."""
    if episode.robot is RM75:
        return Rules(episode.attributes)
    return Cr5Rules(episode.attributes) if episode.layout.columns == cr5_layout.COLUMNS else None
