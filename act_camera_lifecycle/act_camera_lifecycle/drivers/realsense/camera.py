"""Colour frames from an Intel RealSense camera."""

import contextlib
import time
from typing import Any

from act_camera_lifecycle.driver import CameraInfo, FoundCamera, Frame, Intrinsics
from act_camera_lifecycle.drivers.realsense.discovery import import_sdk, list_devices, usb_context
from act_camera_lifecycle.drivers.realsense.frames import FrameConverter
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal


class RealSenseCamera:
    """A CameraDriver on pyrealsense2. `context` is for devices that only one context can see."""

    chooses_fps = True
    _converter: FrameConverter

    def __init__(self, settings: CameraSettings, context: Any = None) -> None:
        self._rs = import_sdk()
        self._settings = settings
        self._context = context or usb_context(self._rs)
        self._pipeline: Any = None

    def check(self) -> None:
        self._choose_mode(self._find()[0], self._rs.pipeline(self._context))

    def start(self) -> CameraInfo:
        rs, wanted = self._rs, self._settings
        # Look first: starting on an absent serial blocks for 15 s, holding the GIL.
        camera, device = self._find()
        name, pipeline = camera.model, rs.pipeline(self._context)
        config, fps = self._choose_mode(camera, pipeline)
        try:
            self._set_timing(device)
            locks = self._apply_locks(device)
            started = pipeline.start(config)
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise Refusal(f"the {name} did not start ({cause}); close any other program that uses it") from error
        self._pipeline, self._converter = pipeline, FrameConverter(rs, locks.get("exposure_us"))
        intrinsics = self._intrinsics(started.get_stream(rs.stream.color).as_video_stream_profile())
        return CameraInfo(wanted.serial, name, wanted.width, wanted.height, fps, intrinsics=intrinsics, **locks)

    def read(self, timeout_s: float) -> Frame | None:
        try:
            arrived, frames = self._pipeline.try_wait_for_frames(round(timeout_s * 1000))
        except RuntimeError as error:
            raise Refusal(f"the camera is gone ({error}); plug it in again") from error
        host_ns = time.monotonic_ns()
        colour = frames.get_color_frame() if arrived else None
        return self._converter.convert(colour, host_ns) if colour else None

    def stop(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            with contextlib.suppress(RuntimeError):  # it has already stopped if the device is gone
                pipeline.stop()

    def reset(self) -> None:
        camera, device = self._find()
        try:
            device.hardware_reset()
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise Refusal(f"the {camera.model} did not reset ({cause}); plug it in again") from error

    def _find(self) -> tuple[FoundCamera, Any]:
        wanted, devices = self._settings, list_devices(self._rs, self._context)
        for camera, device in devices:
            if camera.serial != wanted.serial:
                continue
            if wanted.model.lower() not in camera.model.lower():
                swapped = f"is an {camera.model}, not a {wanted.model}; are the serials swapped?"
                raise Refusal(f"serial {wanted.serial} {swapped}")
            return camera, device
        found = [f"{other.serial} ({other.model})" for other, _ in devices if not other.problem]
        closed = next((other for other, _ in devices if other.problem), None)
        remedy = f"there is also {closed}" if closed else "plug it in or correct `serial`"
        raise Refusal(f"no RealSense has serial {wanted.serial}; found {', '.join(found) or 'none'}; {remedy}")

    def _choose_mode(self, camera: FoundCamera, pipeline: Any) -> tuple[Any, int]:
        """The SDK's configuration for the best rate on offer, and that rate."""
        rs, wanted = self._rs, self._settings
        for fps in (rates := wanted.fps_choices_on(camera.usb)):
            config = rs.config()
            config.enable_device(wanted.serial)
            config.enable_stream(rs.stream.color, wanted.width, wanted.height, rs.format.rgb8, fps)
            if config.can_resolve(pipeline):
                return config, fps
        link = f" on USB {camera.usb}" if camera.usb else ""
        mode = f"{wanted.width}x{wanted.height} RGB at {' or '.join(map(str, rates))} fps"
        raise Refusal(f"the {camera.model}{link} offers no {mode}; use a USB 3 port and cable, or another mode")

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
        """Locks the exposure, gain and white balance that are set, and returns their values as read back.

        A device keeps its last setting, so the others are switched back to automatic.
        """
        rs, wanted, locked = self._rs, self._settings, {}
        streams = {sensor: {each.stream_type() for each in sensor.profiles} for sensor in device.query_sensors()}
        sensor = next(sensor for sensor, types in streams.items() if rs.stream.color in types)
        # A colour sensor of its own counts in UVC's 100 us. A D405's colour comes from the depth sensor, in us.
        exposure_unit_us = 1.0 if rs.stream.depth in streams[sensor] else 100.0
        for key, automatic, option, unit in (
            ("exposure_us", rs.option.enable_auto_exposure, rs.option.exposure, exposure_unit_us),
            ("white_balance_k", rs.option.enable_auto_white_balance, rs.option.white_balance, 1.0),
        ):
            if not (sensor.supports(automatic) and sensor.supports(option)):
                continue
            value = getattr(wanted, key)
            sensor.set_option(automatic, value is None)
            if value is not None:
                locked[key] = self._lock(sensor, option, key, value, unit)
        # Otherwise the gain stays wherever the last program left it.
        if "exposure_us" in locked and sensor.supports(rs.option.gain):
            gain = sensor.get_option_range(rs.option.gain).default if wanted.gain is None else wanted.gain
            locked["gain"] = self._lock(sensor, rs.option.gain, "gain", gain, 1.0)
        return locked

    @staticmethod
    def _lock(sensor: Any, option: Any, key: str, value: float, unit: float) -> float:
        span = sensor.get_option_range(option)
        if not span.min <= value / unit <= span.max:
            raise Refusal(f"{key} is {value:g}; this camera takes {span.min * unit:g} to {span.max * unit:g}")
        sensor.set_option(option, span.min + round((value / unit - span.min) / span.step) * span.step)
        return float(sensor.get_option(option)) * unit

    def _set_timing(self, device: Any) -> None:
        """Auto-exposure priority would lower the rate in dim light. Global time maps stamps to the host's clock."""
        options = self._rs.option
        for sensor in device.query_sensors():
            for option, value in ((options.auto_exposure_priority, 0), (options.global_time_enabled, 1)):
                if sensor.supports(option):
                    sensor.set_option(option, value)
