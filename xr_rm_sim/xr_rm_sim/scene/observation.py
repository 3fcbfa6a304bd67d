"""What someone watching the scene sees. Metres in the right arm's base frame: x forward, y left, z up."""

from pydantic import BaseModel

Point = tuple[float, float, float]


class ArmView(BaseModel, frozen=True):
    tcp_m: Point
    heading_deg: float
    """Where the gripper points, seen from above: anticlockwise from x."""
    joints_deg: tuple[float, ...]
    opening: float
    """Of the fingers: 0 is closed, 1 is open."""
    at_home: bool
    """It has been resting at its home pose for a moment."""


class Observation(BaseModel, frozen=True):
    arms: dict[str, ArmView]
    tomato_m: Point
    basket_m: Point
    """The middle of its rim."""
    on_plant: bool
    held: bool
    """Both fingers of one gripper press on the tomato."""
    in_basket: bool
    """The tomato lies still in the basket, and no finger touches it."""
    tomatoes_placed: int
    tomatoes_in_basket: int
    """How many of those placed have ended there. It keeps counting when a new tomato appears."""
