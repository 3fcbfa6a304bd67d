# Recording on the CR5 rig: one camera, whose frames are the clock.
# To change a value, put the same key in your own file and pass it with --config or config:=.

cameras:
  top:
    driver: orbbec
    model: Astra
    # serial: AY0000000000
    width: 640
    height: 480
    fps: 30
    topic_prefix: /camera/color

recorder:
  data_root: ~/ACT_Data
  task_name: cr5_pick
  prompt: Pick the tomato and put it in the basket.
  sample_topic: /xr_rm/right_cr5/act_control_sample
