"""Loads the RealSense SDK and lists the cameras on USB."""

import contextlib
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


def list_devices(rs: Any, context: Any) -> dict[FoundCamera, Any]:
    """The SDK's device for each camera that has a serial."""
    keys = (rs.camera_info.name, rs.camera_info.serial_number, rs.camera_info.usb_type_descriptor)
    devices, listed = {}, context.query_devices()
    for index in range(len(listed)):
        with contextlib.suppress(RuntimeError):  # a camera that is resetting must not hide the others
            device = listed[index]
            model, serial, usb = (device.get_info(key) if device.supports(key) else "" for key in keys)
            if serial:
                devices[FoundCamera(model, serial, usb)] = device
    return devices


def find_cameras() -> list[FoundCamera]:
    rs = import_sdk()
    return list(list_devices(rs, usb_context(rs)))
