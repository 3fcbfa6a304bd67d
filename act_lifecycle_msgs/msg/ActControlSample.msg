# The data of one control cycle. Teleop publishes one in every cycle, in every state.
# Units are SI. Times are CLOCK_MONOTONIC of the publishing host. Poses are in the arm's base frame,
# except right_pose. Each *_count runs from teleop's start, so a lost message hides no event.

uint8 SOURCE_NONE=0
uint8 SOURCE_OPERATOR=1
uint8 SOURCE_REPLAY=2
uint8 SOURCE_POLICY=3
uint8 SOURCE_HOMING=4

# The cycle
std_msgs/Header header
uint64 boot_id                    # random; changes when teleop restarts
uint64 control_seq                # increases by one in every cycle that runs
int64 control_monotonic_ns        # when the cycle began; never before feedback_monotonic_ns
float64 control_period_s
uint8 source                      # who drives the arm in this cycle

# The rig, constant while teleop runs
string arm                        # such as right_rm75
bool simulated
bool takes_poses                  # the arm is sent tool poses, not joint angles
bool measures_gripper             # the gripper accepts any opening, and measures it
string[<=7] joint_names
float64[<=7] joint_lower_limits
float64[<=7] joint_upper_limits
float64 max_joint_speed
float64 max_tcp_speed
float64[3] workspace_min
float64[3] workspace_max

# Joint feedback, as read at the start of the cycle
float64[<=7] q_actual
int64 feedback_monotonic_ns       # when it arrived; -1 before the first
float64 feedback_age_s            # infinite before the first
bool feedback_valid

# Inverse kinematics, solved as a quadratic program (QP)
float64[<=7] q_qp_raw             # the solution, or the held target if there is none
bool qp_attempted
bool qp_success                   # false with qp_attempted: the arm brakes and holds its last target
float64 qp_duration_s

# The action, after every limit
float64[<=7] q_target             # sent in this cycle, or else the last target that was sent
int64 action_monotonic_ns         # when it was sent; -1 unless command_sent
bool command_sent
bool action_valid                 # false before the first target, and when this cycle's send failed
uint32 send_failure_count

# Tool centre point (TCP)
geometry_msgs/Pose tcp_current
geometry_msgs/Pose tcp_raw_target    # what the source asked for
geometry_msgs/Pose tcp_final_target  # after the workspace and step limits
geometry_msgs/Pose tcp_command       # the pose of q_target; it is what is sent if takes_poses
float64[6] tcp_command_velocity      # vx vy vz wx wy wz

# PICO. "right" is the hand that drives this arm and "left" the other.
# A stale controller's buttons read false. After a gap, a held button reads false until it is pressed again.
geometry_msgs/Pose right_pose     # in the headset's frame
bool right_grip                   # as the controller reports it, whether or not the arm follows
float64 right_trigger
bool right_primary                # A
bool right_secondary              # B
float64[2] right_axis
bool left_secondary               # Y
float64 right_input_age_s         # infinite before the first packet
float64 left_input_age_s
float64 input_timeout_s           # a controller older than this is stale
uint32 right_primary_count
uint32 right_secondary_count      # presses made with Grip released; others are not counted
uint32 left_secondary_count

# Gripper: 0 is closed and 1 open
float64 gripper_target            # changes in the cycle of the request
float64 gripper_state             # the measured opening, or else the last one acknowledged
int64 gripper_monotonic_ns        # when gripper_state was measured; -1 if it is an acknowledgement
bool gripper_initialised
bool gripper_pending
bool gripper_failed               # the last command failed
uint32 gripper_failure_count

# Runs, in which replay or a policy drives, or a command moves the arm
uint64 run_id                     # the open one; 0 if none
uint64 ended_run_id               # the last one to end
string run_end                    # why it ended

# Control state
bool teleop_active                # the Grip clutch is engaged
bool target_clamped               # a workspace, step, speed or acceleration limit acted
string obstacle                   # what has held the arm back in the last 0.5 s, and at which part; else empty
bool control_fault                # feedback is lost, a send failed, or the arm reports an error
string fault                      # the cause, while control_fault
uint32 control_fault_count
