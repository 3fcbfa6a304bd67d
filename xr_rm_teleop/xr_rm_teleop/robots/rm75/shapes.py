"""Capsules that enclose the RM75's links, as RealMan's published meshes give them."""

from xr_rm_teleop.robots.shapes import Capsule, Parts

# Each part has a tube along its link, and a housing across it at the hinge where it starts.
PARTS: Parts = {
    "base": (
        Capsule("base_link", (0, 0, 0), (0, 0, 0.11), 0.062),
        Capsule("link1", (0, 0, -0.15), (0, 0, 0), 0.054),
    ),
    "upper arm": (
        Capsule("link2", (0, 0, -0.04), (0, 0, 0.025), 0.052),
        Capsule("link2", (0, -0.035, 0), (0, -0.225, 0), 0.046),
        Capsule("link3", (0, -0.035, -0.04), (0, -0.04, 0), 0.036),
    ),
    "forearm": (
        Capsule("link4", (0, 0, -0.035), (0, 0, 0.02), 0.049),
        Capsule("link4", (0, -0.03, 0), (0, -0.185, 0), 0.039),
        Capsule("link5", (0, -0.028, -0.03), (0, -0.03, 0), 0.031),
    ),
    "wrist": (
        Capsule("link6", (0, 0, -0.025), (0, 0, 0.018), 0.043),
        Capsule("link6", (0, -0.03, 0), (0, -0.125, 0), 0.034),
        Capsule("link7", (0, 0, -0.04), (0, 0, -0.01), 0.045),  # long enough for every variant's flange
    ),
}
