"""The lifecycle node of one camera."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from act_camera_lifecycle.driver import CameraDriver, make_driver
from act_camera_lifecycle.feed import CameraFeed, CameraProblem
from act_camera_lifecycle.frame_buffer import FrameBuffer
from act_camera_lifecycle.settings import CameraSettings
from act_camera_lifecycle.startup import FIRST_FRAME_S, READ_TIMEOUT_S, require_locks, start_streaming
from act_camera_lifecycle.stream_watch import TICK_S, StreamWatch
from act_camera_lifecycle.topics import CameraTopics
from act_lifecycle.errors import Refusal
from act_lifecycle.nodes.managed_node import ManagedNode
from act_lifecycle.priority import Priority, prioritise_thread

# How far behind the control cycle the recorder may run and still find that cycle's frame.
_BUFFER_S = 0.6


class CameraNode(ManagedNode[CameraSettings]):
    """`configure` checks that the device is there and offers the mode; `activate` opens it and warms it up.

    The device is held only while active, so the same two transitions recover from a replug.
    """

    settings_model = CameraSettings
    code_parameters = frozenset({"driver"})

    def __init__(self, name: str, shared: dict[str, object], **node_options: Any) -> None:
        super().__init__(name, shared, **node_options)
        self._inactive = CameraProblem("camera_inactive", f"{name} is not active")
        self._feed = shared[name] = CameraFeed(self._inactive)
        self._watch: StreamWatch | None = None
        self._read_problem: CameraProblem | None = None

    def configure(self, undo: ExitStack) -> None:
        with self._named_refusals():
            driver = make_driver(self.settings)
            # Stopping and starting again is what leaves some cameras silent.
            if check := getattr(driver, "check", None):
                check()
            else:
                info = driver.start()
                driver.stop()
                require_locks(self.settings, info)

    def activate(self, undo: ExitStack) -> None:
        with self._named_refusals():
            driver = make_driver(self.settings)
            info = start_streaming(driver, FIRST_FRAME_S, self.stopping, self.get_logger().warning)
            undo.callback(driver.stop)
            require_locks(self.settings, info)
        self._feed.info = info
        self._feed.settings = self.settings
        self._feed.frames = FrameBuffer(math.ceil(_BUFFER_S * info.fps))
        self._watch = watch = StreamWatch(self.get_name(), self.settings)
        self._read_problem = None
        topics = CameraTopics(self, self.settings, info, undo)
        done = threading.Event()
        reader = threading.Thread(
            target=self._read, args=(driver, watch, self._feed.frames, topics, done), name=self.get_name(), daemon=True
        )
        reader.start()
        undo.callback(reader.join, 2.0)
        undo.callback(done.set)
        undo.callback(self._clear_feed)

        self._warm_up(watch)
        undo.callback(self.destroy_timer, self.create_timer(TICK_S, lambda: self._check_stream(watch)))
        self._feed.problem = None

    def health_details(self) -> Mapping[str, str]:
        watch, info = self._watch, self._feed.info
        return {"fps": f"{watch.fps:.1f}", "model": info.model, "serial": info.serial} if watch and info else {}

    @contextmanager
    def _named_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise Refusal(f"{self.get_name()}: {refusal}") from refusal

    def _clear_feed(self) -> None:
        self._feed.problem = self._feed.problem or self._inactive
        self._feed.frames = FrameBuffer(0)
        self._watch = None

    def _read(
        self, driver: CameraDriver, watch: StreamWatch, frames: FrameBuffer, topics: CameraTopics, done: threading.Event
    ) -> None:
        prioritise_thread(Priority.CAPTURE)
        try:
            while not done.is_set():
                if frame := driver.read(READ_TIMEOUT_S):
                    if self.settings.depth and frame.depth is None:
                        raise Refusal(f"driver {self.settings.driver} gives no depth; turn `depth` off")
                    frames.append(frame)
                    watch.frame(frame.number, frame.host_ns)
                    topics.offer(frame)
        except Exception as error:
            self._read_problem = CameraProblem("camera_gone", f"{self.get_name()}: {error}")

    def _warm_up(self, watch: StreamWatch) -> None:
        started_s = time.monotonic()
        while not self.stopping.wait(TICK_S):
            warm = watch.warm  # read first, so that the rate is judged on the whole warm-up
            if problem := self._read_problem or watch.tick():
                raise Refusal(problem.detail)
            if warm:
                return
            waited_s = time.monotonic() - started_s
            if waited_s > FIRST_FRAME_S + (2 * self.settings.warm_up_s if watch.streaming else 0):
                what = "a frame counter that keeps restarting" if watch.streaming else "no frame"
                raise Refusal(f"{self.get_name()}: {what} after {waited_s:.0f} s; check its cable and power")
        raise Refusal(f"{self.get_name()}: shut down during the warm-up")

    def _check_stream(self, watch: StreamWatch) -> None:
        if not self._feed.problem and (problem := self._read_problem or watch.tick()):
            self._feed.problem = problem
            self.latch_fault(problem.detail)
