"""The MuJoCo scene and its physics."""
