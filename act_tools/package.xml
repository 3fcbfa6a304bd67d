<?xml version="1.0"?>
<package format="3">
  <name>act_tools</name>
  <version>0.1.0</version>
  <description>Tools for the person at the rig.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>act_camera_lifecycle</exec_depend>
  <exec_depend>act_lifecycle</exec_depend>
  <exec_depend>act_lifecycle_msgs</exec_depend>
  <exec_depend>act_dataset</exec_depend>
  <exec_depend>act_policy_lifecycle</exec_depend>
  <exec_depend>act_recorder_lifecycle</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend version_gte="9.1">python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend version_gte="1.11">python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>xr_rm_teleop</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
