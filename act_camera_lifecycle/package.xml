<?xml version="1.0"?>
<package format="3">
  <name>act_camera_lifecycle</name>
  <version>0.1.0</version>
  <description>Camera lifecycle node, drivers and frame buffer.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>act_lifecycle</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend version_gte="9.1">python3-pil</exec_depend>
  <exec_depend version_gte="2.7">python3-pydantic</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <!-- From pip, by packaging/requirements-humble.txt: av, pyrealsense2 -->
  <!-- Optional, by packaging/requirements-orbbec.txt: pyorbbecsdk2 -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
