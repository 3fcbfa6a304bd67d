<?xml version="1.0"?>
<package format="3">
  <name>xr_rm_teleop</name>
  <version>0.1.0</version>
  <description>Operator input, control cycle, limits, and the arm and gripper drivers.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>act_lifecycle</exec_depend>
  <exec_depend>act_lifecycle_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend version_gte="2.7">python3-pydantic</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <!-- From pip, by packaging/requirements-humble.txt: placo, robotic-arm==1.1.6, xrobotoolkit-sdk -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
