<?xml version="1.0"?>
<package format="3">
  <name>act_policy_lifecycle</name>
  <version>0.1.0</version>
  <description>Replay, the OpenPI client and the reference server. They only produce action chunks.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>act_camera_lifecycle</exec_depend>
  <exec_depend>act_dataset</exec_depend>
  <exec_depend>act_lifecycle</exec_depend>
  <exec_depend>act_lifecycle_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>python3-msgpack</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend version_gte="9.1">python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend version_gte="1.11">python3-scipy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
