# The simulated CR5 rig. Drivers, addresses and ports are filled in when it starts.
# These values describe the simulator's scene: none of them is fit for a real arm.

arms:
  right:
    mounting_rpy_deg: [0, 0, 0]
    tool_length_m: 0.16
    home_deg: [25.1, 18.0, -121.5, 55.7, 72.6, -71.7]  # The gripper pointing at the plant, and 45 degrees down.
    workspace:
      min_m: [0.35, -0.45, 0.1]
      max_m: [0.72, 0.3, 0.6]
    collisions:
      camera_radius_m: 0  # It has no wrist camera.
    limits:
      tcp_speed_m_s: 0.6
      tcp_angular_speed_deg_s: 120
      joint_speed_deg_s: 120
      joint_acceleration_deg_s2: 900
      homing_speed_deg_s: 45
    gripper:
      model: dh_ag95
      open_on_start: true

cameras:
  top:
    serial: SIM-TOP
    model: Astra 2

recorder:
  task_name: tomato_pick_cr5_sim
