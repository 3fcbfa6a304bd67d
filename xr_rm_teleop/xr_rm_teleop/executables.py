"""What `ros2 run xr_rm_teleop` starts. Only the standard library: this runs in ROS's own Python."""

from act_lifecycle.environment.executables import run_node


def udp_controller_receiver() -> int:
    return run_node("xr_rm_teleop.nodes.udp_controller_receiver")


def xrobotoolkit_to_udp_bridge() -> int:
    return run_node("xr_rm_teleop.nodes.xrobotoolkit_to_udp_bridge")


def sample_udp_sender() -> int:
    return run_node("xr_rm_teleop.sample_udp_sender")


def single_arm_velocity_teleop() -> int:
    return run_node("xr_rm_teleop.nodes.single_arm_velocity_teleop")
