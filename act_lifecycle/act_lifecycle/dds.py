"""Where DDS talks: on loopback, with shared memory off, in one domain."""

import os
from importlib.resources import files


def use_loopback() -> None:
    """Select the loopback profile for this process and its children. Call before `rclpy.init`.

    A profile that the user has named in the environment stands.
    """
    names = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
    if any(os.environ.get(name) for name in names):
        return
    # Humble reads only the second name; later releases warn about it.
    os.environ[names[os.environ.get("ROS_DISTRO") == "humble"]] = str(files("act_lifecycle") / "loopback.xml")
    # ROS's own localhost switches would turn shared memory back on.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    os.environ.pop("ROS_LOCALHOST_ONLY", None)


def current_domain() -> str:
    return os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"


def unanswered(thing: str) -> str:
    """What to tell a person whose command found no such thing."""
    return f"no {thing} answers in ROS domain {current_domain()}; start one with `act up`, or set ROS_DOMAIN_ID"
