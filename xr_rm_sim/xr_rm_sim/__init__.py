"""MuJoCo scene, controller emulator, simulated cameras and scripted operator."""
