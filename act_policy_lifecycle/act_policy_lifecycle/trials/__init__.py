"""`act policy`: the command that runs trials and records rollouts."""
