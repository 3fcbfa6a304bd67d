"""Fills a folder from a running rig. It only subscribes: a person moves the arm."""

import os
import re
import time
from collections import deque
from pathlib import Path

import numpy as np
import PIL.Image
import rclpy
from act_lifecycle_msgs.msg import ActControlSample
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image

from act_dataset.poses import pose_values
from act_lifecycle.dds import rig_location
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_lifecycle.interfaces.discovery import published_topics
from act_lifecycle.interfaces.names import ArmNames
from act_lifecycle.process import Stop, ros_command
from act_tools.calibration.board import Grey, Pattern
from act_tools.calibration.folder import CAMERA, add_view
from act_tools.calibration.lens import checked_lens, write_lens
from act_tools.calibration.stillness import Shot, Stillness
from xr_rm_teleop.control.geometry import Pose

_DISCOVERY_S, _SETTLE_S, _IMAGE_TIMEOUT_S, _VIEW_TIMEOUT_S = 5.0, 1.0, 10.0, 600.0
_DETECT_PERIOD_S, _HINT_AFTER_S = 0.2, 3.0
_STOPPED = "stopped before the first view; nothing was saved"
_ENCODINGS = {"rgb8": ("RGB", "RGB"), "bgr8": ("RGB", "BGR"), "mono8": ("L", "L")}


def capture(folder: Path, board: Pattern, count: int, camera: str | None, arm: str | None) -> None:
    """Until it has `count` views, or Ctrl+C. With no arm, only images are taken."""
    if folder.exists() and any(folder.iterdir()):
        raise Refusal(f"{folder} is not empty; name a new folder, or leave out --live to use what it holds")
    with ros_command() as stop:
        node = Node(f"act_calibrate_{os.getpid()}")
        try:
            prefix, sample_topic = _find_topics(node, stop, camera, arm)
            session = _Session(node, prefix, sample_topic)
            what = "arm" if arm else "board"
            print(f"Watching {prefix}. Move the {what}, and pause for a second in {count} poses. Ctrl+C ends early.")
            session.run(stop, folder, board, count)
        finally:
            node.destroy_node()


def _find_topics(node: Node, stop: Stop, camera: str | None, arm: str | None) -> tuple[str, str | None]:
    started_s, own = time.monotonic(), node.get_namespace().rstrip("/")
    while True:
        rclpy.spin_once(node, timeout_sec=0.05)
        topics = published_topics(node)
        full_names = [f"{own}/{name}" for name in topics]
        prefixes = [name.rpartition("/")[0] for name in full_names if re.search(r"(?<!/depth)/image_raw$", name)]
        wanted = f"/{(camera or '').removesuffix('/image_raw').strip('/')}/"
        chosen = [prefix for prefix in prefixes if not camera or f"{prefix}/".startswith((wanted, own + wanted))]
        if camera and not chosen:  # The user gave a node name that differs from its topics' prefix.
            owners = {prefix: node.get_publishers_info_by_topic(f"{prefix}/image_raw") for prefix in prefixes}
            chosen = [prefix for prefix in prefixes if any(f"/{each.node_name}/" == wanted for each in owners[prefix])]
        samples = [name for name in topics if (names := ArmNames.from_sample_topic(name)) and names.side == arm]
        waited_s = time.monotonic() - started_s
        if waited_s > _SETTLE_S and len(chosen) == 1 and (samples or not arm):
            return chosen[0], samples[0] if arm else None
        if stop.is_set():
            raise Refusal(_STOPPED)
        if waited_s > _DISCOVERY_S or len(chosen) > 1:
            break
    where = f"in {rig_location()}"
    if not prefixes:
        raise Refusal(f"no camera publishes images {where}; start the rig with `act up`, or set ROS_DOMAIN_ID")
    if len(chosen) != 1:
        raise Refusal(f"choose a camera with --camera: {' or '.join(sorted(prefixes))}")
    raise Refusal(f"no {arm} arm publishes samples {where}; start it with `act up`, or choose the other with --arm")


class _Session:
    def __init__(self, node: Node, prefix: str, sample_topic: str | None) -> None:
        self._node, self._prefix = node, prefix
        self._stillness = Stillness(with_arm=sample_topic is not None)
        self._images: deque[Image] = deque(maxlen=1)
        self._infos: deque[CameraInfo] = deque(maxlen=1)
        node.create_subscription(Image, f"{prefix}/image_raw", lambda image: self._images.append(image), 1)
        node.create_subscription(CameraInfo, f"{prefix}/camera_info", lambda info: self._infos.append(info), 1)
        if sample_topic:
            node.create_subscription(ActControlSample, sample_topic, self._on_sample, qos.SAMPLES)

    def run(self, stop: Stop, folder: Path, board: Pattern, count: int) -> None:
        taken, hinted = 0, ""
        detected_s = kept_s = hinted_s = time.monotonic()
        while taken < count and not stop.is_set():
            rclpy.spin_once(self._node, timeout_sec=0.05)
            now_s = time.monotonic()
            if now_s - detected_s > _IMAGE_TIMEOUT_S or now_s - kept_s > _VIEW_TIMEOUT_S:
                silent = f"{self._prefix} sent no image for {_IMAGE_TIMEOUT_S:g} s; see `act status`"
                why = silent if now_s - detected_s > _IMAGE_TIMEOUT_S else f"waited {_VIEW_TIMEOUT_S:g} s for {hinted}"
                raise Refusal(why + (f". {taken} views are in {folder}" if taken else ""))
            if now_s - detected_s < _DETECT_PERIOD_S or not self._images:
                continue
            detected_s, message = now_s, self._images.pop()
            image = _grey(message)
            verdict = self._stillness.judge(Shot(_stamp_s(message), image, board.find(image)))
            if not isinstance(verdict, str):
                folder.mkdir(parents=True, exist_ok=True)
                self._save_lens(folder)
                taken, kept_s, hinted_s, hinted = taken + 1, now_s, now_s, ""
                print(f"\a{taken}/{count} {add_view(folder, taken, verdict[0].image, verdict[1])}", flush=True)
            elif verdict != hinted and now_s - hinted_s > _HINT_AFTER_S:
                hinted, hinted_s = verdict, now_s
                print(f"waiting for {verdict}", flush=True)
        if not taken:
            raise Refusal(_STOPPED)

    def _save_lens(self, folder: Path) -> None:
        if self._infos and (info := self._infos[0]).k[0]:  # Zero means that the camera knows none.
            size, frame_id = (info.width, info.height), info.header.frame_id
            lens = checked_lens(self._prefix, size, info.k, info.distortion_model, info.d, frame_id)
            write_lens(folder / CAMERA, lens)

    def _on_sample(self, sample: ActControlSample) -> None:
        if sample.feedback_valid:
            values = pose_values(sample.tcp_current)
            rotation = Rotation.from_quat(values[3:]).as_matrix()
            self._stillness.add_tool(_stamp_s(sample), Pose(np.array(values[:3]), rotation))


def _stamp_s(message: Image | ActControlSample) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def _grey(message: Image) -> Grey:
    if message.encoding not in _ENCODINGS:
        raise Refusal(f"the images are {message.encoding}; choose a --camera that sends {' or '.join(_ENCODINGS)}")
    mode, order = _ENCODINGS[message.encoding]
    image = PIL.Image.frombytes(mode, (message.width, message.height), bytes(message.data), "raw", order, message.step)
    return np.asarray(image.convert("L"))
