"""`act doctor --motion`: small slow moves that measure how the arm answers."""
