<?xml version="1.0"?>
<package format="3">
  <name>act_lifecycle</name>
  <version>0.1.0</version>
  <description>Managed-node base, parameter loading, composition container and lifecycle manager.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>act_lifecycle_msgs</exec_depend>
  <exec_depend>composition_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend version_gte="2.7">python3-pydantic</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
