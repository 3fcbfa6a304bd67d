"""Loads the RealSense SDK and lists the cameras on USB."""

from typing import Any

from act_camera_lifecycle.driver import FoundCamera
from act_lifecycle.errors import Refusal


def import_sdk() -> Any:
    # If pyrealsense2 is imported before rclpy, the process crashes at exit.
    import rclpy  # noqa: F401

    try:
        import pyrealsense2
    except ImportError as error:
        raise Refusal(f"pyrealsense2 does not import ({error}); install it for this Python") from error
    return pyrealsense2


def usb_context(rs: Any) -> Any:
    """An SDK context with DDS off. With it on, the SDK would search the LAN for cameras."""
    return rs.context({"dds": {"enabled": False}})


def list_devices(rs: Any, context: Any) -> list[tuple[FoundCamera, Any]]:
    """Each camera that has a serial, with the SDK's device, and each that does not open, with None."""
    keys = (rs.camera_info.name, rs.camera_info.serial_number, rs.camera_info.usb_type_descriptor)
    devices: list[tuple[FoundCamera, Any]] = []
    listed = context.query_devices()
    for index in range(len(listed)):
        try:
            device = listed[index]
            model, serial, usb = (device.get_info(key) if device.supports(key) else "" for key in keys)
        except RuntimeError as error:
            remedy = "install librealsense's udev rules (99-realsense-libusb.rules) and plug it in again"
            problem = f"which does not open ({' '.join(str(error).split())}); {remedy}"
            devices.append((FoundCamera("a RealSense", "", "", problem), None))
        else:
            if serial:
                devices.append((FoundCamera(model, serial, usb), device))
    return devices


def find_cameras() -> list[FoundCamera]:
    rs = import_sdk()
    return [camera for camera, _ in list_devices(rs, usb_context(rs))]
