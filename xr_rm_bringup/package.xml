<?xml version="1.0"?>
<package format="3">
  <name>xr_rm_bringup</name>
  <version>0.1.0</version>
  <description>Launch file, configuration, the process list and the act command.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>act_camera_lifecycle</exec_depend>
  <exec_depend>act_dataset</exec_depend>
  <exec_depend>act_lifecycle</exec_depend>
  <exec_depend>act_policy_lifecycle</exec_depend>
  <exec_depend>act_recorder_lifecycle</exec_depend>
  <exec_depend>act_tools</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>xr_rm_sim</exec_depend>
  <exec_depend>xr_rm_teleop</exec_depend>

  <!-- For the tree's test folder, which runs the packages together. -->
  <test_depend>launch_pytest</test_depend>
  <test_depend>python3-grpcio</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>
  <test_depend>ros2lifecycle</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
