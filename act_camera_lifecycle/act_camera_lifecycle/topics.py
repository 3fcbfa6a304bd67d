"""A camera's images and calibration as topics, for viewers and other tools. The recorder reads none of them."""

import array
import math
import threading
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs import msg
from std_msgs.msg import Header

from act_camera_lifecycle.driver import CameraInfo, Frame
from act_camera_lifecycle.settings import CameraSettings, colour_prefix
from act_lifecycle.interfaces.names import relative

# Reliable, since best effort loses a whole image with any one fragment. Shallow, so that a subscriber
# that falls behind misses images and holds nothing back.
_QUEUE_DEPTH = 2
_PREVIEW_PERIOD_NS = 200_000_000
_PREVIEW_WIDTH = 320
_LOOK_FOR_SUBSCRIBERS_S = 0.1


def preview_topic(camera: str, topic_prefix: str) -> str:
    """The topic of a small image at a low rate, since every byte that is published holds the GIL."""
    return f"{colour_prefix(camera, topic_prefix)}/preview"


def describe(info: CameraInfo) -> msg.CameraInfo:
    """Without intrinsics the matrices stay zero, which in ROS means uncalibrated."""
    message = msg.CameraInfo(width=info.width, height=info.height)
    if lens := info.intrinsics:
        terms = [float(term) for term in lens.distortion[:8]]
        terms += [0.0] * (8 - len(terms))
        if any(terms[5:]):
            message.distortion_model, message.d = "rational_polynomial", terms
        else:
            message.distortion_model, message.d = "plumb_bob", terms[:5]
        matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], np.float64)
        message.k, message.r, message.p = matrix.ravel(), np.eye(3).ravel(), (matrix @ np.eye(3, 4)).ravel()
    return message


def _image(header: Header, pixels: NDArray[Any], encoding: str) -> msg.Image:
    data = array.array("B")  # any other type is checked byte by byte
    data.frombytes(pixels.data.cast("B"))
    height, width = pixels.shape[:2]
    return msg.Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


class CameraTopics:
    """Publishes the newest frame from a thread of its own, on each topic only while it has a subscriber."""

    def __init__(self, node: Node, settings: CameraSettings, info: CameraInfo, undo: ExitStack) -> None:
        def advertise(message_type: type, topic: str) -> Any:
            publisher = node.create_publisher(message_type, topic, _QUEUE_DEPTH)
            undo.callback(node.destroy_publisher, publisher)
            self._publishers.append(publisher)
            return publisher

        self._publishers: list[Any] = []
        colour = colour_prefix(node.get_name(), settings.topic_prefix)
        depth = relative(f"/{colour}".removesuffix("/color") + "/depth")
        self._colour = advertise(msg.Image, f"{colour}/image_raw")
        self._preview = advertise(msg.Image, preview_topic(node.get_name(), settings.topic_prefix))
        self._previewed_slot = -1
        self._depth = advertise(msg.Image, f"{depth}/image_raw") if settings.depth else None
        prefixes = (colour, depth) if settings.depth else (colour,)
        self._infos = [advertise(msg.CameraInfo, f"{prefix}/camera_info") for prefix in prefixes]
        self._description = describe(info)
        self._frame_id = f"{colour.replace('/', '_')}_optical_frame"
        self._clock = node.get_clock()
        self._changed = threading.Condition()
        self._waiting: Frame | None = None
        self._closed = threading.Event()
        thread = threading.Thread(target=self._serve, name=f"{node.get_name()}-topics", daemon=True)
        thread.start()
        undo.callback(thread.join, 2.0)
        undo.callback(self._close)

    def offer(self, frame: Frame) -> None:
        """Never waits for a publish: the frame replaces any that is still unsent."""
        with self._changed:
            self._waiting = frame
            self._changed.notify()

    def _close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify()

    def _serve(self) -> None:
        while not self._closed.is_set():
            # With no subscriber this thread does not wake for each frame.
            if not any(publisher.get_subscription_count() for publisher in self._publishers):
                self._closed.wait(_LOOK_FOR_SUBSCRIBERS_S)
                continue
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set(), 1.0)
                frame, self._waiting = self._waiting, None
            if frame:
                self._publish(frame)

    def _publish(self, frame: Frame) -> None:
        arrived_ns = self._clock.now().nanoseconds - (time.monotonic_ns() - frame.host_ns)
        header = Header(stamp=Time(nanoseconds=max(arrived_ns, 0)).to_msg(), frame_id=self._frame_id)
        self._description.header = header
        for publisher in self._infos:
            if publisher.get_subscription_count():
                publisher.publish(self._description)
        if self._colour.get_subscription_count():
            self._colour.publish(_image(header, frame.image, "rgb8"))
        slot = frame.host_ns // _PREVIEW_PERIOD_NS
        if slot != self._previewed_slot and self._preview.get_subscription_count():
            self._previewed_slot = slot
            step = math.ceil(frame.image.shape[1] / _PREVIEW_WIDTH)
            self._preview.publish(_image(header, np.ascontiguousarray(frame.image[::step, ::step]), "rgb8"))
        if self._depth and frame.depth is not None and self._depth.get_subscription_count():
            self._depth.publish(_image(header, frame.depth, "16UC1"))
