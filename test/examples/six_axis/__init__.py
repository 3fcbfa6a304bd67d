"""An example of a new rig: a plain six-joint arm on the mock driver, with one test-pattern camera."""
