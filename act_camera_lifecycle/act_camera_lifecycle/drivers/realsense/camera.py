"""Colour frames from an Intel RealSense camera."""

import contextlib
import time
from typing import Any

import numpy as np

from act_camera_lifecycle.driver import CameraInfo, Frame, Intrinsics
from act_camera_lifecycle.drivers.realsense.discovery import import_sdk, list_devices, usb_context
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal


class RealSenseCamera:
    """A CameraDriver on pyrealsense2. `context` is for devices that only one context can see."""

    def __init__(self, settings: CameraSettings, context: Any = None) -> None:
        self._rs = import_sdk()
        self._settings = settings
        self._context = context or usb_context(self._rs)
        self._pipeline: Any = None
        self._exposure_unit_us = 1.0

    def start(self) -> CameraInfo:
        rs, wanted = self._rs, self._settings
        # Look first: starting on an absent serial blocks for 15 s, holding the GIL.
        devices = list_devices(rs, self._context)
        camera = next((camera for camera in devices if camera.serial == wanted.serial), None)
        if camera is None:
            found = ", ".join(f"{other.serial} ({other.model})" for other in devices) or "none"
            raise Refusal(f"no RealSense has serial {wanted.serial}; found {found}; plug it in or correct `serial`")
        device, name = devices[camera], camera.model
        if wanted.model.lower() not in name.lower():
            raise Refusal(f"serial {wanted.serial} is an {name}, not a {wanted.model}; are the serials swapped?")

        config, fps = rs.config(), wanted.fps_choices[-1]
        config.enable_device(wanted.serial)
        config.enable_stream(rs.stream.color, wanted.width, wanted.height, rs.format.rgb8, fps)
        pipeline = rs.pipeline(self._context)
        if not config.can_resolve(pipeline):
            link = f" on USB {camera.usb}" if camera.usb else ""
            mode = f"{wanted.width}x{wanted.height} RGB at {fps} fps"
            raise Refusal(f"the {name}{link} offers no {mode}; use a USB 3 port and cable, or another mode")
        try:
            self._fix_frame_rate(device)
            locks = self._apply_locks(device)
            started = pipeline.start(config)
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise Refusal(f"the {name} did not start ({cause}); close any other program that uses it") from error
        self._pipeline = pipeline
        intrinsics = self._intrinsics(started.get_stream(rs.stream.color).as_video_stream_profile())
        return CameraInfo(wanted.serial, name, wanted.width, wanted.height, fps, intrinsics=intrinsics, **locks)

    def read(self, timeout_s: float) -> Frame | None:
        try:
            arrived, frames = self._pipeline.try_wait_for_frames(round(timeout_s * 1000))
        except RuntimeError as error:
            raise Refusal(f"the camera is gone ({error}); plug it in again") from error
        host_ns = time.monotonic_ns()
        colour = frames.get_color_frame() if arrived else None
        if not colour:
            return None
        # A copy: an array over the SDK's memory pins the frame, and with 16 pinned the stream stops.
        image, exposure_us = np.array(colour.get_data(), order="C"), None
        if colour.supports_frame_metadata(exposure := self._rs.frame_metadata_value.actual_exposure):
            exposure_us = colour.get_frame_metadata(exposure) * self._exposure_unit_us
        return Frame(image, colour.get_frame_number(), colour.get_timestamp(), host_ns, exposure_us=exposure_us)

    def stop(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            with contextlib.suppress(RuntimeError):  # it has already stopped if the device is gone
                pipeline.stop()

    def _intrinsics(self, profile: Any) -> Intrinsics | None:
        try:
            lens = profile.get_intrinsics()
        except RuntimeError:  # not every mode is calibrated
            return None
        # The SDK projects by all three Brown-Conrady variants, "inverse" too, very nearly as OpenCV does.
        if not lens.model.name.endswith(("none", "brown_conrady")) or not lens.fx > 0:
            return None
        return Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy, tuple(lens.coeffs))

    def _apply_locks(self, device: Any) -> dict[str, Any]:
        """Locks the exposure and white balance that are set, and returns their values as read back.

        A device keeps its last setting, so the others are switched back to automatic.
        """
        rs, wanted, locked = self._rs, self._settings, {}
        streams = {sensor: {each.stream_type() for each in sensor.profiles} for sensor in device.query_sensors()}
        sensor = next(sensor for sensor, types in streams.items() if rs.stream.color in types)
        # A colour sensor of its own counts in UVC's 100 us. A D405's colour comes from the depth sensor, in us.
        self._exposure_unit_us = 1.0 if rs.stream.depth in streams[sensor] else 100.0
        for key, automatic, option, unit in (
            ("exposure_us", rs.option.enable_auto_exposure, rs.option.exposure, self._exposure_unit_us),
            ("white_balance_k", rs.option.enable_auto_white_balance, rs.option.white_balance, 1.0),
        ):
            if not (sensor.supports(automatic) and sensor.supports(option)):
                continue
            value = getattr(wanted, key)
            sensor.set_option(automatic, value is None)
            if value is not None:
                span = sensor.get_option_range(option)
                if not span.min <= value / unit <= span.max:
                    raise Refusal(f"{key} is {value:g}; this camera takes {span.min * unit:g} to {span.max * unit:g}")
                sensor.set_option(option, span.min + round((value / unit - span.min) / span.step) * span.step)
                locked[key] = sensor.get_option(option) * unit
        return locked

    def _fix_frame_rate(self, device: Any) -> None:
        """Turns auto-exposure priority off, because it lowers the frame rate in dim light."""
        for sensor in device.query_sensors():
            if sensor.supports(self._rs.option.auto_exposure_priority):
                sensor.set_option(self._rs.option.auto_exposure_priority, 0)
