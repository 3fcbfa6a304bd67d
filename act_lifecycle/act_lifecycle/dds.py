"""Where DDS talks: on loopback, with shared memory off, in one domain. Only the standard library."""

import os
from importlib.resources import files

from act_lifecycle.errors import Refusal
from act_lifecycle.namespace import given_namespace, namespace_options, running_namespaces
from act_lifecycle.ros_build import refuse_other_build, ros_build

_FAST_DDS = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp")
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
# With one of these, a terminal may look for nodes somewhere else.
_DISCOVERY_VARIABLES = (*_PROFILE_VARIABLES, "FASTDDS_ENVIRONMENT_FILE", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE")
# These add peers or transports to the profile, or turn shared memory back on.
_TRANSPORT_VARIABLES = (
    "FASTDDS_BUILTIN_TRANSPORTS",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)


def use_loopback() -> None:
    """Select the loopback profile for this process and its children, whatever the environment said.

    Call before `rclpy.init`.
    """
    for name in (*_DISCOVERY_VARIABLES, *_TRANSPORT_VARIABLES):
        os.environ.pop(name, None)
    # Humble reads only the second name; Kilted warns about it.
    names = _PROFILE_VARIABLES[:1] if ros_build() == "pypi" else _PROFILE_VARIABLES
    os.environ.update(dict.fromkeys(names, _profile()))
    os.environ["RMW_IMPLEMENTATION"] = _FAST_DDS[0]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"  # any other range adds transports
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"  # a profile in the working folder would replace ours


def require_fast_dds(middleware: str) -> None:
    """Refuse any other middleware: it would ignore the profile."""
    if middleware and middleware not in _FAST_DDS:
        raise Refusal(
            f"the ROS middleware is {middleware}, which would let any computer on the network move the arm; "
            f"run `export RMW_IMPLEMENTATION={_FAST_DDS[0]}`, then `ros2 daemon stop` if you use `ros2`"
        )


def prepare_to_join(middleware: str) -> None:
    """Every check and setting that comes before `rclpy.init`. `middleware` is the one that rclpy has loaded."""
    require_fast_dds(middleware)
    refuse_other_build(parse_domain(current_domain()))
    use_loopback()


def startup_notices() -> list[str]:
    """Tell whoever starts a rig why `ros2` may not find it, and what to do."""
    if ros_build() == "pypi":
        return [
            "an installed `ros2` cannot see this rig, which runs on the PyPI builds of ROS; "
            "to use `ros2`, start the rig with `ros2 launch xr_rm_bringup arm_debug.launch.py` (docs/install.md)"
        ]
    ignored = " ".join(name for name in _DISCOVERY_VARIABLES if os.environ.get(name, "") not in ("", _profile()))
    if not ignored:
        return []
    return [f"the rig stays on loopback and ignores {ignored}; before `ros2`, run `unset {ignored}; ros2 daemon stop`"]


def current_domain() -> str:
    return os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"


def parse_domain(domain_id: str) -> int:
    if not (domain_id.isascii() and domain_id.isdecimal() and int(domain_id) <= 232):
        raise Refusal(f"ROS_DOMAIN_ID is {domain_id!r}; set it to a number from 0 to 232")
    return int(domain_id)


def rig_location(namespace: str | None = None) -> str:
    """Where a rig is, for a message. By default, the rig that this command talks to."""
    namespace = given_namespace() if namespace is None else namespace
    return f"ROS domain {current_domain()}" + (f", namespace {namespace}" if namespace else "")


def unanswered(thing: str) -> str:
    """What to tell a person whose command found no such thing."""
    given = given_namespace() or ""
    others = [namespace for namespace in running_namespaces(parse_domain(current_domain())) if namespace != given]
    remedy = f"choose another rig with {namespace_options(others)}" if others else "set ROS_DOMAIN_ID"
    return f"no {thing} answers in {rig_location()}; start one with `act up`, or {remedy}"


def _profile() -> str:
    return str(files("act_lifecycle") / ("loopback_pypi.xml" if ros_build() == "pypi" else "loopback.xml"))
