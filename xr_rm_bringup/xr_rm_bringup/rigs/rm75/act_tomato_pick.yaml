# Recording: the cameras, the task and what makes an episode good.
# To change a value, put the same key in your own file and pass it with --config or config:=.

cameras:
  cam_high:
    model: D455
    serial: "234222303366"
    width: 640
    height: 480
  cam_right_wrist:
    model: D405
    serial: "412622272532"
    width: 640
    height: 480

recorder:
  data_root: ~/ACT_Data
  task_name: tomato_pick
  prompt: Pick the tomato and put it in the basket.

  stride: 3  # every third 90 Hz control cycle: 30 Hz
  min_duration_s: 2
  max_duration_s: 60

  min_sample_rate_hz: 27
  max_sample_gap_ms: 100
  max_feedback_age_ms: 50
  min_camera_fps: 27
  max_frame_loss_ratio: 0.01
  max_repeat_skip_ratio: 0.01
  max_frame_age_ms: 50
  max_camera_skew_ms: 50
  min_free_gib: 4

  sample_topic: /xr_rm/right_rm75/act_control_sample
  status_topic: /act/recording_status
  command_topic: /recorder/command
