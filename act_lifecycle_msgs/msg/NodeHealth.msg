# A managed node's heartbeat. It is sent from its own thread, so it continues during
# a slow transition. It is also sent at once on any change.

std_msgs/Header header
string node
uint64 boot_id                        # random; changes when the node's process restarts
uint8 state_id                        # a lifecycle_msgs/State id
string state                          # its label
uint32 transition_count               # transitions finished since the start, failed ones included
string fault                          # kept until a later transition clears it; empty if none
diagnostic_msgs/KeyValue[<=32] details  # figures for people, such as a frame rate
