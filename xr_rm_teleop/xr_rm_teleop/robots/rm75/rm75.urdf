<?xml version="1.0"?>
<!-- RealMan RM75-B. Geometry, limits, masses and efforts are the maker's published figures.
     Centres of mass and inertias are those of plain cylinders: fit for simulation, not for torque control. -->
<robot name="rm75">
  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.08"/>
      <mass value="1.862"/>
      <inertia ixx="0.0053" iyy="0.0053" izz="0.0027" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base_link"/>
    <child link="link1"/>
    <origin xyz="0 0 0.2405" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.106686" upper="3.106686" velocity="3.141592" effort="60"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 0 -0.04"/>
      <mass value="1.574"/>
      <inertia ixx="0.0028" iyy="0.0028" izz="0.0018" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.268928" upper="2.268928" velocity="3.141592" effort="60"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0 -0.08 0"/>
      <mass value="1.217"/>
      <inertia ixx="0.0033" iyy="0.0014" izz="0.0033" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="0 -0.256 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.106686" upper="3.106686" velocity="3.92699" effort="30"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0 0 -0.04"/>
      <mass value="1.11"/>
      <inertia ixx="0.0018" iyy="0.0018" izz="0.00089" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.356194" upper="2.356194" velocity="3.92699" effort="30"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="0 -0.06 0"/>
      <mass value="0.685"/>
      <inertia ixx="0.0012" iyy="0.00055" izz="0.0012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0 -0.21 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.106686" upper="3.106686" velocity="3.92699" effort="10"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="0 0 -0.04"/>
      <mass value="0.619"/>
      <inertia ixx="0.00072" iyy="0.00072" izz="0.0004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.234021" upper="2.234021" velocity="3.92699" effort="10"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0 -0.05 0"/>
      <mass value="0.602"/>
      <inertia ixx="0.0008" iyy="0.00039" izz="0.0008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint7" type="revolute">
    <parent link="link6"/>
    <child link="link7"/>
    <origin xyz="0 -0.144 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185" upper="6.283185" velocity="3.92699" effort="10"/>
  </joint>
  <link name="link7">
    <inertial>
      <origin xyz="0 0 -0.015"/>
      <mass value="0.107"/>
      <inertia ixx="3.5e-05" iyy="3.5e-05" izz="5.5e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
