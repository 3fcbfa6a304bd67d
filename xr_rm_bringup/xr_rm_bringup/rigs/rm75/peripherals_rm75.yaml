# The arms and their grippers.
# Nothing is guessed about a real rig: the keys in comments have no default, and the rig will not start
# until your own file sets them. Copy this file, fill them in, and pass it with --config or config:=.

input:
  host: 127.0.0.1
  port: 15000

# The PICO headset. Its bridge sends to the address above.
bridge:
  # Unset, it starts on a real rig, and not with the simulator or the mock.
  # enabled: true
  grip: {press: 0.6, release: 0.4}
  trigger: {press: 0.6, release: 0.4}

arms:
  right:
    # address: 192.168.1.18
    # variant: B
    # mounting_rpy_deg: [0, 0, 0]
    # tool_length_m: 0.16
    # home_deg: [0, 30, 0, 60, 0, 60, 0]
    # workspace:
    #   min_m: [0.2, -0.3, 0.1]
    #   max_m: [0.6, 0.3, 0.6]
    # Optional. The whole arm stays clear of these, in the base frame; see docs/collisions.md.
    # obstacles:
    #   post: {shape: cylinder, centre_m: [0.3, -0.6, 0.5], radius_m: 0.02, length_m: 1.0}
    #   shelf: {shape: box, centre_m: [0.4, 0.6, 0.3], size_m: [0.6, 0.2, 0.02]}
    #   wall: {shape: plane, point_m: [-0.4, 0, 0], normal: [1, 0, 0]}
    # collisions: {margin_m: 0.01, tool_radius_m: 0.065, camera_radius_m: 0.045}
    gripper:
      # model: dh_ag95
      open_on_start: true
  left:
    # The same keys as for the right arm. They are needed only with arm:=left or arm:=both.
    gripper:
      open_on_start: false
