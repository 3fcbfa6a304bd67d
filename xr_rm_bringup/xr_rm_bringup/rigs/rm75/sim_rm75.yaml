# The simulated rig. Drivers, addresses and ports are filled in when it starts.
# These values describe the simulator's scene: none of them is fit for a real arm.

arms:
  right:
    variant: B
    mounting_rpy_deg: [0, 0, 0]
    tool_length_m: 0.16
    home_deg: [0, 15, 0, 120, 0, -45, 0]  # The gripper level, pointing at the plant.
    workspace: &workspace
      min_m: [0.25, -0.45, 0.1]
      max_m: [0.72, 0.3, 0.6]
    limits: &limits
      tcp_speed_m_s: 0.6
      tcp_angular_speed_deg_s: 120
      joint_speed_deg_s: 120
      joint_acceleration_deg_s2: 900
      homing_speed_deg_s: 45
    gripper:
      model: dh_ag95
      open_on_start: true
  left:
    variant: B
    mounting_rpy_deg: [0, 0, 0]
    tool_length_m: 0.16
    home_deg: [0, 15, 0, 120, 0, -45, 0]
    workspace: *workspace
    limits: *limits
    gripper:
      model: dh_ag95

visualization:
  left_base_m: [0, 0.6, 0]

cameras:
  cam_high:
    serial: SIM-HIGH
    model: D455
  cam_right_wrist:
    serial: SIM-RIGHT-WRIST
    model: D405

recorder:
  task_name: tomato_pick_sim
