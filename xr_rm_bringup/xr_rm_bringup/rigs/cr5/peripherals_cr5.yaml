# The Dobot CR5 and its DH gripper.
# Nothing is guessed about a real rig: the keys in comments have no default, and the rig will not start
# until your own file sets them. Copy this file, fill them in, and pass it with --config or config:=.

input:
  host: 127.0.0.1
  port: 15000

arms:
  right:
    driver: dobot
    control_rate_hz: 33.333  # ServoP every 30 ms, as Dobot advises
    # address: 192.168.5.1
    # mounting_rpy_deg: [0, 0, 0]
    # tool_length_m: 0.16
    # home_deg: [0, 0, -90, 0, 90, 0]
    # workspace:
    #   min_m: [0.3, -0.4, 0.1]
    #   max_m: [0.7, 0.2, 0.5]
    # Optional. The whole arm stays clear of these, in the base frame; see docs/collisions.md.
    # obstacles:
    #   post: {shape: cylinder, centre_m: [0.3, -0.6, 0.5], radius_m: 0.02, length_m: 1.0}
    #   shelf: {shape: box, centre_m: [0.4, 0.6, 0.3], size_m: [0.6, 0.2, 0.02]}
    #   wall: {shape: plane, point_m: [-0.4, 0, 0], normal: [1, 0, 0]}
    # collisions: {margin_m: 0.01, tool_radius_m: 0.065, camera_radius_m: 0}
    gripper:
      # model: dh_ag95
      open_on_start: true
