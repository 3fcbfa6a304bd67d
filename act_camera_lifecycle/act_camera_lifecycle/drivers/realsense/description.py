"""The RealSense driver's entry in the driver table."""

from act_camera_lifecycle.driver import DriverDescription
from act_camera_lifecycle.drivers.realsense.camera import RealSenseCamera
from act_camera_lifecycle.drivers.realsense.discovery import find_cameras

DRIVER = DriverDescription(open_camera=RealSenseCamera, find_cameras=find_cameras, sdk_module="pyrealsense2")
