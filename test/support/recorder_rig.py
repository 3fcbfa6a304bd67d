"""A modelled teleop and cameras for the recorder, on a clock that the test turns."""

from concurrent.futures import wait
from types import SimpleNamespace

import numpy as np

from act_camera_lifecycle.driver import CameraInfo, Frame, TimeSource
from act_camera_lifecycle.feed import CameraFeed
from act_camera_lifecycle.frame_buffer import FrameBuffer
from act_recorder_lifecycle.episode.recorder import Recorder, State
from act_recorder_lifecycle.settings import RecorderSettings
from act_recorder_lifecycle.storage.disk_worker import DiskWorker

PERIOD_NS = 11_111_111
START_NS = 1_000 * 10**9


def pose(x):
    return SimpleNamespace(
        position=SimpleNamespace(x=x, y=0.2, z=0.3), orientation=SimpleNamespace(x=0.5, y=-0.5, z=0.1, w=0.7)
    )


def joints_at(control_seq, offset=0.0):
    """Values that tell which cycle, and which field, they came from."""
    return [(control_seq % 10_000) * 1e-4 + joint * 0.1 + offset for joint in range(7)]


class Teleop:
    """Makes the fields of each cycle's ActControlSample. `held` fields stay until changed."""

    def __init__(self):
        self.control_seq = 100
        self.grip = False
        self._was_gripping = False
        self._target = joints_at(0)
        self._has_sent = False
        self.held = {
            "boot_id": 1, "control_period_s": 1 / 90, "arm": "right_rm75", "simulated": False,
            "takes_poses": False, "measures_gripper": False,
            "joint_names": [f"joint{n}" for n in range(1, 8)],
            "joint_lower_limits": [-3.0] * 7, "joint_upper_limits": [3.0] * 7,
            "max_joint_speed": 1.5, "max_tcp_speed": 0.4,
            "workspace_min": [-1.0, -1.0, 0.0], "workspace_max": [1.0, 1.0, 1.0],
            "feedback_age_s": 0.002, "feedback_valid": True, "qp_duration_s": 0.0004, "send_failure_count": 0,
            "tcp_command_velocity": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
            "right_trigger": 0.25, "right_primary": False, "right_secondary": False, "right_axis": [0.5, -0.5],
            "left_secondary": False, "right_input_age_s": 0.01, "left_input_age_s": 0.01, "input_timeout_s": 0.2,
            "right_primary_count": 4, "right_secondary_count": 9, "left_secondary_count": 2,
            "gripper_target": 1.0, "gripper_state": 1.0, "gripper_initialised": True, "gripper_pending": False,
            "gripper_failed": False, "gripper_failure_count": 0, "gripper_monotonic_ns": -1,
            "run_id": 0, "run_end": "",
            "target_clamped": False, "obstacle": "", "control_fault": False, "fault": "", "control_fault_count": 0,
        }  # fmt: skip

    def count(self, name):
        self.held[f"{name}_count"] += 1

    def press_b(self):
        if not self.grip:
            self.count("right_secondary")

    def cycle(self, now_ns):
        self.control_seq += 1
        grip = self.grip
        sent = grip and self._was_gripping  # the first cycle of a grip only takes its reference
        self._was_gripping = grip
        self._has_sent |= sent
        if sent and self.held.get("qp_success", True):
            self._target = joints_at(self.control_seq, 0.01)
        return {
            "control_seq": self.control_seq, "control_monotonic_ns": now_ns, "source": int(grip),
            "q_actual": joints_at(self.control_seq), "feedback_monotonic_ns": now_ns - 2_000_000,
            "q_qp_raw": joints_at(self.control_seq, 0.02), "qp_attempted": sent, "qp_success": sent,
            "q_target": self._target, "action_monotonic_ns": now_ns + 500_000 if sent else -1,
            "command_sent": sent, "action_valid": self._has_sent, "right_grip": grip, "teleop_active": grip,
            **self.held,
        }  # fmt: skip


class Camera:
    """Free-running. Each image is filled with its frame's number."""

    def __init__(self, serial, phase_ns, size=(12, 16), start_ns=START_NS, capacity=64):
        self.feed = CameraFeed(None, CameraInfo(serial, "D4", size[1], size[0], 30), FrameBuffer(capacity))
        self.shape = (*size, 3)
        self.fps = 30.0
        self.number = 500
        self.delay_ns = None  # from exposure to arrival, if the camera reports it
        self.losing = lambda number: False
        self._next_ns = start_ns - 100_000_000 + phase_ns

    def run_until(self, now_ns):
        while self._next_ns <= now_ns:
            self.number += 1
            if not self.losing(self.number):
                image = np.full(self.shape, shade(self.number), np.uint8)
                exposure = {}
                if self.delay_ns:
                    exposure = {"exposed_ns": self._next_ns - self.delay_ns, "time_source": TimeSource.SENSOR}
                self.feed.frames.append(Frame(image, self.number, self._next_ns / 1e6 - 5e5, self._next_ns, **exposure))
            self._next_ns += round(1e9 / self.fps)

    def lose_next(self, count):
        last = self.number + count
        self.losing = lambda number: number <= last


def shade(frame_number):
    return frame_number % 251 + 1


def make_cameras(**options):
    return {
        "cam_high": Camera("234222303366", 3_000_000, **options),
        "cam_right_wrist": Camera("412622272532", 8_000_000, **options),
    }


class Rig:
    """The real Recorder, writer and store, between the modelled teleop and a list of statuses."""

    def __init__(self, data_root, size=(12, 16), **settings):
        # Time runs faster than any disk here, so the backlog is as deep as it can be.
        self.settings = RecorderSettings(data_root=data_root, **{"min_free_gib": 0, "write_backlog_s": 10, **settings})
        self.folder = self.settings.task_folder
        self.now_ns = START_NS
        self.teleop = Teleop()
        self.cameras = make_cameras(size=size)
        self.statuses, self.warnings, self.faults = [], [], []
        self.recorder = None
        self.paced = True
        self.disk = DiskWorker()

    def activate(self):
        feeds = {name: camera.feed for name, camera in self.cameras.items()}
        self.structured_statuses = []
        self.recorder = Recorder(self.settings, feeds, self._next_sample({}), self.now_ns, self, self.disk)
        return self

    def close(self, stopping=True):
        if self.recorder:
            self.recorder.close(stopping=stopping)

    def on_status(self, status):
        self.structured_statuses.append(status)
        self.statuses.append(status.text)

    def on_warning(self, text):
        self.warnings.append(text)

    def on_fault(self, fault):
        self.faults.append(fault.detail)

    @property
    def states(self):
        return [status.partition(":")[0] for status in self.statuses]

    @property
    def result(self):
        return next(s for s in reversed(self.statuses) if s.startswith(("SAVED", "REJECTED", "DISCARDED")))

    def files(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*") if path.is_file())

    def rejected_file(self):
        (path,) = (self.folder / "rejected").iterdir()
        return path

    def step(self, cycles=1, *, lost=False, **fields):
        """Run control cycles, with `fields` laid over each sample."""
        for _ in range(cycles):
            sample = self._next_sample(fields)
            held = self.recorder._open
            if not lost:
                self.recorder.on_sample(sample, self.now_ns)
            if self.teleop.control_seq % 9 == 0:
                self.recorder.tick(self.now_ns)
            if held and self.paced:
                self._let_the_disk_keep_up(held)

    def run(self, seconds, **fields):
        self.step(round(seconds * 90), **fields)

    def press_b(self):
        self.teleop.press_b()
        self.step()

    def grip(self, seconds, **fields):
        self.teleop.grip = True
        self.run(seconds, **fields)

    def release(self, seconds=0.2, **fields):
        self.teleop.grip = False
        self.run(seconds, **fields)

    def begin(self, seconds=2.2):
        self.press_b()
        self.grip(seconds)

    def end(self):
        self.release()
        self.press_b()
        self.step()
        return self.result

    def record(self, seconds=2.2):
        self.begin(seconds)
        return self.end()

    def _let_the_disk_keep_up(self, held):
        if held.submitted or self.recorder.state is State.IDLE:
            assert wait([held.writer.outcome], 30).done
        while held.writer._queue.qsize() > 100:
            wait([held.writer.outcome], 0.005)

    def _next_sample(self, fields):
        self.now_ns += PERIOD_NS
        for camera in self.cameras.values():
            camera.run_until(self.now_ns)
        poses = {
            "tcp_current": pose(0.41),
            "tcp_raw_target": pose(0.42),
            "tcp_final_target": pose(0.43),
            "right_pose": pose(0.44),
        }
        sec, nanosec = divmod(self.now_ns, 10**9)
        header = SimpleNamespace(stamp=SimpleNamespace(sec=1_800_000_000 + sec, nanosec=nanosec))
        return SimpleNamespace(**{"header": header, **self.teleop.cycle(self.now_ns), **poses, **fields})
