"""Colour and depth frames from an Orbbec camera on USB."""

import contextlib
import dataclasses
import itertools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_camera_lifecycle.driver import CameraInfo, FoundCamera, Frame, Intrinsics, TimeSource
from act_camera_lifecycle.drivers.frame_times import FrameCounter, exposure_time
from act_camera_lifecycle.drivers.orbbec.discovery import import_sdk, list_cameras, usb_context
from act_camera_lifecycle.drivers.pixels import COLOUR_FORMATS, to_millimetres, to_rgb
from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal

_OPENCV_LENS_MODELS = ("NONE", "BROWN_CONRADY", "BROWN_CONRADY_K6")


class OrbbecCamera:
    """A CameraDriver on pyorbbecsdk2."""

    chooses_fps = True
    _counter: FrameCounter

    def __init__(self, settings: CameraSettings) -> None:
        self._ob = ob = import_sdk()
        self._errors = (ob.OBError, RuntimeError)
        self._settings = settings
        self._context = usb_context(ob.Context)
        self._aligner = ob.AlignFilter(ob.OBStreamType.COLOR_STREAM) if settings.depth else None
        self._pipeline: Any = None

    def check(self) -> None:
        with self._refusing("open"):
            self._choose_mode(*self._open())

    def start(self) -> CameraInfo:
        wanted = self._settings
        with self._refusing("start"):
            camera, device = self._open()
            pipeline, colour, depth = self._choose_mode(camera, device)
            config = self._ob.Config()
            config.enable_stream(colour)
            if depth is not None:
                config.enable_stream(depth)
                config.set_frame_aggregate_output_mode(self._ob.OBFrameAggregateOutputMode.FULL_FRAME_REQUIRE)
                pipeline.enable_frame_sync()
            self._set_timing(device)
            locks = self._apply_locks(device)
            pipeline.start(config)
        self._pipeline, self._counter = pipeline, FrameCounter(colour.get_fps())
        mode = (wanted.width, wanted.height, colour.get_fps())
        return CameraInfo(wanted.serial, camera.model, *mode, intrinsics=self._intrinsics(colour), **locks)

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
        # get_index() is counted by the host, so a frame lost on USB leaves no step in it.
        number, shows_losses = self._counter.count(device_us := colour.get_timestamp_us())
        # Orbbec does not say which instant it stamps, so nothing is taken off for the exposure.
        exposed_ns, source = exposure_time(colour.get_global_timestamp_us(), 0, TimeSource.READOUT, host_ns)
        return Frame(
            image,
            number,
            device_us / 1000,
            host_ns,
            depth=depth,
            exposed_ns=exposed_ns,
            time_source=source,
            number_shows_losses=shows_losses,
        )

    def stop(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            with contextlib.suppress(*self._errors):  # it has already stopped if the device is gone
                pipeline.stop()

    def reset(self) -> None:
        with self._refusing("reset"):
            self._open()[1].reboot()

    @contextlib.contextmanager
    def _refusing(self, verb: str) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            cause = " ".join(str(error).split())
            remedy = "close any other program that uses it, and install Orbbec's udev rules"
            raise Refusal(f"Orbbec {self._settings.serial} did not {verb} ({cause}); {remedy}") from error

    def _open(self) -> tuple[FoundCamera, Any]:
        """Opens the configured camera. Serials are read from the list, so that no other camera is opened."""
        listed, serial, model = self._context.query_devices(), self._settings.serial, self._settings.model
        cameras = list_cameras(listed)
        camera = next((camera for camera in cameras if camera.serial == serial), None)
        if camera is None:
            found = ", ".join(f"{other.serial or 'no serial'} ({other.model})" for other in cameras) or "none"
            remedy = "plug it in, install Orbbec's udev rules or correct `serial`"
            raise Refusal(f"no Orbbec has serial {serial}; found {found}; {remedy}")
        device = listed.get_device_by_serial_number(serial)
        name = device.get_device_info().get_name()
        if model.lower() not in name.lower():
            raise Refusal(f"serial {serial} is an {name}, not a {model}; correct `serial` or `model`")
        return dataclasses.replace(camera, model=name), device

    def _profiles(self, pipeline: Any, sensor: Any) -> list[Any]:
        listed = pipeline.get_stream_profile_list(sensor)
        return [listed.get_stream_profile_by_index(i).as_video_stream_profile() for i in range(listed.get_count())]

    def _choose_mode(self, camera: FoundCamera, device: Any) -> tuple[Any, Any, Any]:
        """A pipeline, and the colour and depth profiles of the best rate on offer. No `depth`, no depth profile."""
        wanted, pipeline, sensors = self._settings, self._ob.Pipeline(device), self._ob.OBSensorType
        offered = self._profiles(pipeline, sensors.COLOR_SENSOR)
        # Later entries win, so each mode keeps its best format.
        modes = {
            (profile.get_width(), profile.get_height(), profile.get_fps()): profile
            for colour_format in reversed(COLOUR_FORMATS)
            for profile in offered
            if profile.get_format().name == colour_format
        }
        choices = wanted.fps_choices_on(camera.usb)
        colours = {fps: modes[mode] for fps in choices if (mode := (wanted.width, wanted.height, fps)) in modes}
        if not colours:
            others = ", ".join(f"{width}x{height}@{fps}" for width, height, fps in sorted(modes)) or "none"
            asked = f"{wanted.width}x{wanted.height} colour at {' or '.join(map(str, choices))} fps"
            remedy = "use a USB 3 port and cable, or another mode"
            raise Refusal(f"the {camera.model} offers no {asked}, only {others}; {remedy}")
        if not wanted.depth:
            return pipeline, next(iter(colours.values())), None
        depths = self._profiles(pipeline, sensors.DEPTH_SENSOR)  # the SDK lists its default first
        for (fps, colour), depth in itertools.product(colours.items(), depths):
            if depth.get_fps() == fps:
                return pipeline, colour, depth
        rates = " or ".join(map(str, colours))
        raise Refusal(f"the {camera.model} offers no depth at {rates} fps; change `fps` or turn `depth` off")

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
        """Locks the exposure, gain and white balance that are set, and returns their values as read back.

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
        # Otherwise the gain stays wherever the last program left it.
        gain_id = ids.OB_PROP_COLOR_GAIN_INT
        if "exposure_us" in locked and device.is_property_supported(
            gain_id, self._ob.OBPermissionType.PERMISSION_WRITE
        ):
            span = device.get_int_property_range(gain_id)
            gain = span.default_value if self._settings.gain is None else self._settings.gain
            if not span.min <= gain <= span.max:
                raise Refusal(f"gain is {gain}; this camera takes {span.min} to {span.max}")
            device.set_int_property(gain_id, gain)
            locked["gain"] = float(device.get_int_property(gain_id))
        return locked

    def _set_timing(self, device: Any) -> None:
        """Auto-exposure priority would lower the rate in dim light. Global time maps stamps to the host's clock."""
        if device.is_global_timestamp_supported():
            device.enable_global_timestamp(True)
        priority = self._ob.OBPropertyID.OB_PROP_COLOR_AUTO_EXPOSURE_PRIORITY_INT
        if device.is_property_supported(priority, self._ob.OBPermissionType.PERMISSION_WRITE):
            device.set_int_property(priority, 0)
