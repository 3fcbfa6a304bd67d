# Recording on the CR5 rig: one camera, whose frames are the clock.
# To change a value, put the same key in your own file and pass it with --config or config:=.

cameras:
  top:
    driver: orbbec
    model: Astra
    # serial: AY0000000000
    width: 640
    height: 480
    fps: 30  # an Astra 2's highest rate
    topic_prefix: /camera/color

recorder:
  data_root: ~/ACT_Data
  task_name: cr5_pick
  prompt: Pick the tomato and put it in the basket.
  sample_topic: /xr_rm/right_cr5/act_control_sample

  # A lost frame is a missing row here, and the other rows stay true. These save what `act-data check` grades good.
  max_frame_loss_ratio: 0.05
  max_sample_gap_ms: 117  # two lost frames in a row leave 100 ms, and three leave 133
