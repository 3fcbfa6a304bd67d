"""`act doctor`: is this rig fit to record? Nothing here moves, stops or enables an arm or a gripper."""
