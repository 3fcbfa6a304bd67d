"""Loads the Orbbec SDK and lists the cameras on USB."""

import functools
import sys
from importlib.resources import files
from typing import Any

from act_camera_lifecycle.driver import FoundCamera
from act_lifecycle.errors import Refusal


def import_sdk() -> Any:
    try:
        import pyorbbecsdk
    except ImportError as error:
        remedy = "run: pip install --no-deps -r packaging/requirements-orbbec.txt"
        if sys.version_info >= (3, 14):
            remedy = "it has builds only for Python 3.10 to 3.13, so use one of those; see docs/cameras.md"
        raise Refusal(f"the Orbbec SDK does not import ({error}); {remedy}") from error
    return pyorbbecsdk


@functools.cache
def usb_context(context_class: Any) -> Any:
    """The process's one SDK context. Making a new one after dropping the old one can stall for 60 s."""
    # Only this file turns network discovery off in time: the SDK's switch acts after the first search.
    return context_class(str(files("act_camera_lifecycle.drivers.orbbec") / "orbbec.xml"))


def list_cameras(listed: Any) -> list[FoundCamera]:
    """The cameras in the SDK's device list. None is opened."""
    found = []
    for index in range(listed.get_count()):
        # The SDK cannot read the serial of a device that this user may not open.
        serial = listed.get_device_serial_number_by_index(index)
        remedy = "install Orbbec's udev rules (99-obsensor-libusb.rules) and plug it in again"
        usb = listed.get_device_connection_type_by_index(index).removeprefix("USB")
        problem = "" if serial else f"which does not open; {remedy}"
        found.append(FoundCamera(listed.get_device_name_by_index(index) or "an Orbbec", serial, usb, problem))
    return found


def find_cameras() -> list[FoundCamera]:
    return list_cameras(usb_context(import_sdk().Context).query_devices())
