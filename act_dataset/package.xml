<?xml version="1.0"?>
<package format="3">
  <name>act_dataset</name>
  <version>0.1.0</version>
  <description>The episode file: layouts, writer, store and quality rules. Needs no ROS.</description>
  <maintainer email="maintainers@example.invalid">The project maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-h5py</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend version_gte="9.1">python3-pil</exec_depend>
  <exec_depend version_gte="1.11">python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <!-- From pip: av, pyarrow -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
