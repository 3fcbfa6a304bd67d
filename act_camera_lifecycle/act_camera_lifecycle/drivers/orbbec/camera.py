"""Colour and depth frames from an Orbbec camera on USB."""

import contextlib
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_camera_lifecycle.driver import CameraInfo, Frame, Intrinsics
from act_camera_lifecycle.drivers.orbbec.discovery import import_sdk, usb_context
from act_camera_lifecycle.drivers.pixels import COLOUR_FORMATS, to_millimetres, to_rgb
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal

_OPENCV_LENS_MODELS = ("NONE", "BROWN_CONRADY", "BROWN_CONRADY_K6")


class OrbbecCamera:
    """A CameraDriver on pyorbbecsdk2."""

    def __init__(self, settings: CameraSettings) -> None:
        self._ob = ob = import_sdk()
        self._errors = (ob.OBError, RuntimeError)
        self._settings = settings
        self._context = usb_context(ob.Context)
        self._aligner = ob.AlignFilter(ob.OBStreamType.COLOR_STREAM) if settings.depth else None
        self._pipeline: Any = None

    def start(self) -> CameraInfo:
        wanted = self._settings
        try:
            device = self._open()
            name = device.get_device_info().get_name()
            if wanted.model.lower() not in name.lower():
                raise Refusal(f"serial {wanted.serial} is an {name}, not a {wanted.model}; correct `serial` or `model`")
            pipeline, config = self._ob.Pipeline(device), self._ob.Config()
            colour = self._colour_profile(pipeline, name)
            config.enable_stream(colour)
            if wanted.depth:
                config.enable_stream(self._depth_profile(pipeline, name))
                config.set_frame_aggregate_output_mode(self._ob.OBFrameAggregateOutputMode.FULL_FRAME_REQUIRE)
                pipeline.enable_frame_sync()
            self._fix_frame_rate(device)
            locks = self._apply_locks(device)
            pipeline.start(config)
        except self._errors as error:
            remedy = "close any other program that uses it, and install Orbbec's udev rules"
            raise Refusal(f"Orbbec {wanted.serial} did not start ({' '.join(str(error).split())}); {remedy}") from error
        self._pipeline = pipeline
        intrinsics = self._intrinsics(colour)
        return CameraInfo(
            wanted.serial, name, wanted.width, wanted.height, colour.get_fps(), intrinsics=intrinsics, **locks
        )

    def read(self, timeout_s: float) -> Frame | None:
        try:
            frames = self._pipeline.wait_for_frames(round(timeout_s * 1000))
        except self._errors as error:
            raise Refusal(f"the camera is gone ({error}); plug it in again") from error
        host_ns = time.monotonic_ns()
        colour = None if frames is None else frames.get_color_frame()
        if colour is None:
            return None
        # get_data() copies, so no array pins the SDK's memory.
        image = to_rgb(colour.get_data(), colour.get_format().name, self._settings.width, self._settings.height)
        depth = self._depth(frames) if self._settings.depth else None
        if image is None or (self._settings.depth and depth is None):
            return None
        return Frame(image, colour.get_index(), colour.get_timestamp_us() / 1000, host_ns, depth=depth)

    def stop(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            with contextlib.suppress(*self._errors):  # it has already stopped if the device is gone
                pipeline.stop()

    def _open(self) -> Any:
        """Opens the configured camera. Serials are read from the list, so that no other camera is opened."""
        listed, serial = self._context.query_devices(), self._settings.serial
        names = {
            listed.get_device_serial_number_by_index(index): listed.get_device_name_by_index(index)
            for index in range(listed.get_count())
        }
        if serial not in names:
            found = ", ".join(f"{other or 'no serial'} ({name})" for other, name in names.items()) or "none"
            remedy = "plug it in, install Orbbec's udev rules or correct `serial`"
            raise Refusal(f"no Orbbec has serial {serial}; found {found}; {remedy}")
        return listed.get_device_by_serial_number(serial)

    def _profiles(self, pipeline: Any, sensor: Any) -> list[Any]:
        listed = pipeline.get_stream_profile_list(sensor)
        return [listed.get_stream_profile_by_index(i).as_video_stream_profile() for i in range(listed.get_count())]

    def _colour_profile(self, pipeline: Any, name: str) -> Any:
        wanted, offered = self._settings, self._profiles(pipeline, self._ob.OBSensorType.COLOR_SENSOR)
        # Later entries win, so each mode keeps its best format.
        modes = {
            (profile.get_width(), profile.get_height(), profile.get_fps()): profile
            for colour_format in reversed(COLOUR_FORMATS)
            for profile in offered
            if profile.get_format().name == colour_format
        }
        if (mode := (wanted.width, wanted.height, wanted.fps)) in modes:
            return modes[mode]
        others = ", ".join(f"{width}x{height}@{fps}" for width, height, fps in sorted(modes)) or "none"
        asked = f"{wanted.width}x{wanted.height} colour at {wanted.fps} fps"
        raise Refusal(f"the {name} offers no {asked}, only {others}; use a USB 3 port and cable, or another mode")

    def _depth_profile(self, pipeline: Any, name: str) -> Any:
        """The first depth profile at the colour stream's rate. The SDK lists its default first."""
        for profile in self._profiles(pipeline, self._ob.OBSensorType.DEPTH_SENSOR):
            if profile.get_fps() == self._settings.fps:
                return profile
        raise Refusal(f"the {name} offers no depth at {self._settings.fps} fps; change `fps` or turn `depth` off")

    def _depth(self, frames: Any) -> NDArray[np.uint16] | None:
        if self._aligner is None or frames.get_depth_frame() is None:
            return None
        if (aligned := self._aligner.process(frames)) is None:
            return None
        depth = aligned.as_frame_set().get_depth_frame()
        counts = depth.get_data().view(np.uint16).reshape(self._settings.height, self._settings.width)
        return to_millimetres(counts, depth.get_depth_scale())

    def _intrinsics(self, profile: Any) -> Intrinsics | None:
        try:
            pinhole, lens = profile.get_intrinsic(), profile.get_distortion()
        except self._errors:  # not every mode is calibrated
            return None
        if lens.model.name not in _OPENCV_LENS_MODELS or not pinhole.fx > 0:
            return None
        distortion = (lens.k1, lens.k2, lens.p1, lens.p2, lens.k3, lens.k4, lens.k5, lens.k6)
        return Intrinsics(pinhole.fx, pinhole.fy, pinhole.cx, pinhole.cy, distortion)

    def _apply_locks(self, device: Any) -> dict[str, Any]:
        """Locks the exposure and white balance that are set, and returns their values as read back.

        A device keeps its last setting, so the others are switched back to automatic.
        """
        ids, locked = self._ob.OBPropertyID, {}
        for key, automatic, manual, unit in (
            ("exposure_us", ids.OB_PROP_COLOR_AUTO_EXPOSURE_BOOL, ids.OB_PROP_COLOR_EXPOSURE_INT, 100.0),
            ("white_balance_k", ids.OB_PROP_COLOR_AUTO_WHITE_BALANCE_BOOL, ids.OB_PROP_COLOR_WHITE_BALANCE_INT, 1.0),
        ):
            if device.is_property_supported(automatic, self._ob.OBPermissionType.PERMISSION_WRITE):
                value = getattr(self._settings, key)
                device.set_bool_property(automatic, value is None)
                if value is not None:
                    device.set_int_property(manual, max(round(value / unit), 1))
                    locked[key] = device.get_int_property(manual) * unit
        return locked

    def _fix_frame_rate(self, device: Any) -> None:
        """Turns auto-exposure priority off, because it lowers the frame rate in dim light."""
        priority = self._ob.OBPropertyID.OB_PROP_COLOR_AUTO_EXPOSURE_PRIORITY_INT
        if device.is_property_supported(priority, self._ob.OBPermissionType.PERMISSION_WRITE):
            device.set_int_property(priority, 0)
