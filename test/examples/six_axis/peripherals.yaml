# The arm and its gripper. Both are mocks, so every episode is marked as simulated.

input:
  host: 127.0.0.1
  port: 15000

bridge:
  enabled: false  # true takes the controllers from a PICO headset

arms:
  right:
    driver: mock
    mounting_rpy_deg: [0, 0, 0]
    tool_length_m: 0.1
    home_deg: [0, 20, 80, 0, 50, 0]
    workspace:
      min_m: [0.25, -0.3, 0.1]
      max_m: [0.7, 0.3, 0.7]
    gripper:
      model: dh_ag95
      open_on_start: true
