<?xml version="1.0"?>
<!-- Dobot CR5. The geometry is the maker's; where its published joint ranges differ, these are the narrower ones.
     Speeds, efforts, masses and inertias are estimates: fit for simulation, not for torque control. -->
<robot name="cr5">
  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.04"/>
      <mass value="2"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base_link"/>
    <child link="link1"/>
    <origin xyz="0 0 0.147" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.141592" upper="3.141592" velocity="3.141592" effort="150"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="4"/>
      <inertia ixx="0.01" iyy="0.01" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 1.5707963267948966 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.141592" upper="3.141592" velocity="3.141592" effort="150"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="-0.21 0 0.13"/>
      <mass value="9"/>
      <inertia ixx="0.016" iyy="0.15" izz="0.15" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="-0.427 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.792526" upper="2.792526" velocity="3.141592" effort="150"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="-0.18 0 0.02"/>
      <mass value="4"/>
      <inertia ixx="0.004" iyy="0.045" izz="0.045" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="-0.357 0 0.141" rpy="0 0 -1.5707963267948966"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.141592" upper="3.141592" velocity="3.141592" effort="30"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="1.5"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.0015" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0 -0.116 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.141592" upper="3.141592" velocity="3.141592" effort="30"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="1.5"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.0015" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0 0.105 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185" upper="6.283185" velocity="3.141592" effort="30"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0 0 -0.02"/>
      <mass value="0.4"/>
      <inertia ixx="0.0002" iyy="0.0002" izz="0.0003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
