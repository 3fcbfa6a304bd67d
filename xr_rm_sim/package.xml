<?xml version="1.0"?>
<package format="3">
  <name>xr_rm_sim</name>
  <version>0.1.0</version>
  <description>MuJoCo scene, controller emulator, simulated cameras and scripted operator.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>act_camera_lifecycle</exec_depend>
  <exec_depend>act_lifecycle</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend version_gte="2.7">python3-pydantic</exec_depend>
  <exec_depend>xr_rm_teleop</exec_depend>
  <!-- From pip, by packaging/requirements-humble.txt: mujoco -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
