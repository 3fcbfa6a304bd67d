"""Capsules that enclose the CR5's links, as Dobot's published meshes give them."""

from xr_rm_teleop.robots.shapes import Capsule, Parts

# The tubes run beside the joints' origins, with a housing across each end.
PARTS: Parts = {
    "base": (Capsule("base_link", (0, 0, 0), (0, 0, 0.2), 0.084),),
    "upper arm": (
        Capsule("link2", (0, 0, 0.03), (0, 0, 0.195), 0.072),
        Capsule("link2", (-0.05, 0, 0.141), (-0.38, 0, 0.141), 0.065),
        Capsule("link2", (-0.427, 0, -0.02), (-0.427, 0, 0.197), 0.07),
    ),
    "forearm": (Capsule("link3", (-0.05, 0, 0.017), (-0.33, 0, 0.017), 0.05),),
    "wrist": (
        Capsule("link3", (-0.357, 0, -0.028), (-0.357, 0, 0.11), 0.048),
        Capsule("link4", (0, 0.055, 0), (0, -0.075, 0), 0.049),
    ),
    "flange": (Capsule("link5", (0, -0.067, 0), (0, 0.09, 0), 0.049),),
}
