# A managed node's heartbeat. It is sent from outside the node's executor, so it goes on during
# a slow transition, and at once on any change.

std_msgs/Header header
string node
uint64 boot_id                        # random; changes when the node's process restarts
uint8 state_id                        # a lifecycle_msgs/State id
string state                          # its label
uint32 transition_count               # transitions finished since the start, failed ones included
string fault                          # latched until a transition succeeds in its place; empty if none
diagnostic_msgs/KeyValue[<=32] details  # figures for people, such as a frame rate
