# Timed actions for an open run. They replace all queued actions from the first one's time on.
# Teleop interpolates between actions, passes the result through its limiter, and holds when they run out.
# A chunk with no actions is the heartbeat of the run's owner: without one for 0.5 s the run ends.

uint8 JOINTS=0                  # radians, one for each joint
uint8 POSE=1                    # the TCP in the base frame: x y z in metres, then qx qy qz qw

uint64 run_id
uint8 kind
int64[<=512] times_ns           # CLOCK_MONOTONIC at which each action is due, increasing
float64[<=3584] targets         # one row for each action
float64[<=512] gripper          # one for each action: 0 is closed and 1 open
