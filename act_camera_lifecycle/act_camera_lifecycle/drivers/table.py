"""The camera driver table. To add a driver, make its folder beside this file and add one line here."""

DRIVERS = {
    "realsense": "act_camera_lifecycle.drivers.realsense.description:DRIVER",
    "orbbec": "act_camera_lifecycle.drivers.orbbec.description:DRIVER",
}
DEFAULT_DRIVER = "realsense"
