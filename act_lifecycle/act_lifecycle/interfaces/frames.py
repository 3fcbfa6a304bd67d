"""The names of the rig's tf frames."""

RIG_FRAME = "rig_origin"
"""The root: level, with z up, at the right arm's base."""
BASE_LINK = "base_link"


def arm_frame(side: str, name: str) -> str:
    """A link or joint of an arm. The name is the same whether or not the other arm runs."""
    return name if side == "right" else f"{side}_{name}"
