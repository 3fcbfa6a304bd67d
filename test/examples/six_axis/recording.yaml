# The camera and the task.

cameras:
  cam_front:
    driver: xr_rm_bringup.rigs.six_axis.camera:PatternCamera
    model: Pattern
    serial: PATTERN-1
    width: 320
    height: 240
    fps: 30

recorder:
  task_name: six_axis_demo
  prompt: Move the gripper from side to side.
