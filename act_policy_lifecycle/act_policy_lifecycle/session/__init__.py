"""What replay and policies share: the link to teleop, the terminal, and the move to the start."""
