"""The Orbbec driver's entry in the driver table."""

from act_camera_lifecycle.driver import DriverDescription
from act_camera_lifecycle.drivers.orbbec.camera import OrbbecCamera
from act_camera_lifecycle.drivers.orbbec.discovery import find_cameras

DRIVER = DriverDescription(open_camera=OrbbecCamera, find_cameras=find_cameras, sdk_module="pyorbbecsdk")
