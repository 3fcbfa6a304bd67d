"""A camera's topics, over real DDS."""

import itertools
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs import msg

from act_camera_lifecycle import driver, topics
from act_camera_lifecycle.driver import CameraInfo, Frame, Intrinsics
from act_camera_lifecycle.node import CameraNode
from act_lifecycle.composition.component import Component
from isolation import wait_for

PICTURE = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
DEPTH = np.random.default_rng(1).integers(65536, size=(480, 640), dtype=np.uint16)
LATE_NS = 5_000_000_000


class Camera:
    """Its frames arrived LATE_NS ago, which tells a stamp of arrival from one of publication."""

    def __init__(self, settings):
        self._depth = DEPTH if settings.model == "deep" else None
        self._numbers = itertools.count()

    def start(self):
        return CameraInfo("1", "deep", 640, 480, 30, intrinsics=Intrinsics(600, 601, 322, 238, (0.1,)))

    def read(self, timeout_s):
        time.sleep(1 / 30)
        return Frame(PICTURE, next(self._numbers), 0.0, time.monotonic_ns() - LATE_NS, depth=self._depth)

    def stop(self):
        pass


@pytest.fixture
def configure(peer, monkeypatch):
    monkeypatch.setattr(driver, "TestCamera", Camera, raising=False)

    def configure(**more):
        values = {"driver": f"{driver.__name__}:TestCamera", "serial": "1", "model": "deep", **more}
        overrides = [Parameter(key, value=value) for key, value in {"warm_up_s": 0.5, "min_fps": 1, **values}.items()]
        shared = {}
        undo.callback(Component(CameraNode("top", shared, context=peer.context, parameter_overrides=overrides)).close)
        assert peer.transition("top", "configure")
        return shared["top"]

    with ExitStack() as undo:
        yield configure


@pytest.mark.parametrize(
    ("given", "model", "sent"),
    [
        ((), "plumb_bob", [0] * 5),
        ((1, 2, 3, 4, 5, 0, 0, 0), "plumb_bob", [1, 2, 3, 4, 5]),
        ((1, 2, 3, 4, 5, 6), "rational_polynomial", [1, 2, 3, 4, 5, 6, 0, 0]),
        ((1, 2, 3, 4, 5, 0, 0, 1e-9), "rational_polynomial", [1, 2, 3, 4, 5, 0, 0, 1e-9]),
    ],
)
def test_coefficients_are_cut_to_five_only_when_the_rest_are_zero(given, model, sent):
    message = topics.describe(CameraInfo("1", "x", 640, 480, 30, intrinsics=Intrinsics(600, 601, 322, 238, given)))
    assert (message.distortion_model, list(message.d)) == (model, sent)


def test_a_camera_without_intrinsics_says_that_it_is_uncalibrated():
    message = topics.describe(CameraInfo("1", "x", 640, 480, 30))
    assert (message.width, message.height, any(message.k)) == (640, 480, False)


def test_colour_depth_and_calibration_arrive_whole_and_stamped_with_the_frames_arrival(peer, configure):
    configure(topic_prefix="/camera/color", depth=True)
    names = {"color/image_raw": msg.Image, "depth/image_raw": msg.Image}
    names |= {"color/camera_info": msg.CameraInfo, "depth/camera_info": msg.CameraInfo}
    received = [peer.collect(kind, f"/camera/{name}", 10, keep=30) for name, kind in names.items()]
    before_ns = time.time_ns()
    assert peer.transition("top", "activate")

    def one_frame():
        by_stamp = [{Time.from_msg(one.header.stamp).nanoseconds: one for one in some.copy()} for some in received]
        shared = set.intersection(*map(set, by_stamp))
        return shared and (min(shared), *(messages[min(shared)] for messages in by_stamp))

    stamp_ns, colour, depth, info, depth_info = wait_for(one_frame, "one frame on every topic")
    assert before_ns <= stamp_ns + LATE_NS <= time.time_ns()
    assert (colour.encoding, colour.width, colour.height, colour.step) == ("rgb8", 640, 480, 1920)
    assert (depth.encoding, depth.step, depth.is_bigendian) == ("16UC1", 1280, 0)
    assert (bytes(colour.data) == PICTURE.tobytes(), bytes(depth.data) == DEPTH.tobytes()) == (True, True)
    assert {one.header.frame_id for one in (colour, depth, info)} == {"camera_color_optical_frame"}
    assert list(info.k) == [600, 0, 322, 0, 601, 238, 0, 0, 1]
    assert list(info.p) == [600, 0, 322, 0, 0, 601, 238, 0, 0, 0, 1, 0]
    assert depth_info == info


def test_no_image_is_made_until_someone_subscribes_and_a_stuck_publish_delays_no_frame(peer, configure, monkeypatch):
    entered, released, make_image = threading.Event(), threading.Event(), topics._image

    def stuck(*arguments):
        entered.set()
        released.wait(60)
        return make_image(*arguments)

    monkeypatch.setattr(topics, "_image", stuck)
    feed = configure()
    infos = peer.collect(msg.CameraInfo, "/top/color/camera_info", 10)
    assert peer.transition("top", "activate")
    wait_for(lambda: len(infos) > 1, "camera_info")
    assert not entered.is_set()

    images = peer.collect(msg.Image, "/top/color/image_raw", 10, keep=1)
    assert entered.wait(20)
    count = feed.frames.newest_not_after(time.monotonic_ns()).received_count
    wait_for(lambda: feed.frames.newest_not_after(time.monotonic_ns()).received_count > count + 5, "more frames")
    assert (len(images), feed.problem) == (0, None)
    released.set()
    wait_for(lambda: images, "an image")
    assert peer.transition("top", "deactivate")
    assert "top-topics" not in [thread.name for thread in threading.enumerate()]


def test_depth_from_a_driver_that_has_none_is_refused(peer, configure):
    configure(model="flat", depth=True)
    assert not peer.transition("top", "activate")
    wait_for(lambda: "gives no depth; turn `depth` off" in peer.health["top"].fault, "the cause")
