"""The node over real DDS, with hand-made camera feeds and published samples."""

import os
import sys
import threading
import time

import h5py
import pytest
import rclpy
from act_lifecycle_msgs.msg import ActControlSample
from lifecycle_msgs.srv import ChangeState
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Int32, String

from act_camera_lifecycle.feed import CameraProblem
from act_dataset.quality.check import check_file
from act_lifecycle.composition.component import Component
from act_lifecycle.interfaces.qos import LATCHED_READER, SAMPLES
from act_lifecycle.interfaces.recorder_status import REASON_NOT_ACTIVE, EpisodeOutcome, RecorderState, RecorderStatus
from act_lifecycle.interfaces.status_watcher import StatusWatcher, subscribe_to_status
from act_recorder_lifecycle.episode.preflight import samples_absent
from act_recorder_lifecycle.episode.recording import EpisodeRows
from act_recorder_lifecycle.node import RecorderNode
from act_recorder_lifecycle.settings import RecorderSettings
from act_recorder_lifecycle.status import StatusPublisher
from isolation import wait_for
from recorder_rig import PERIOD_NS, Teleop, make_cameras

DEFAULTS = RecorderSettings()


class Bench:
    """Stamps its cycles with their due times, so that a busy machine delays them but spoils no episode."""

    def __init__(self, data_root):
        self.root, self.folder = data_root, data_root / "tomato_pick"
        self.teleop, self.statuses, self.publishing = Teleop(), [], True
        self._now_ns = time.monotonic_ns()
        self.cameras = make_cameras(start_ns=self._now_ns, capacity=300)
        self.peer = Node("bench")
        self._samples = self.peer.create_publisher(ActControlSample, DEFAULTS.sample_topic, SAMPLES)
        self.commands = self.peer.create_publisher(Int32, DEFAULTS.command_topic, 10)
        self.listen(self.statuses)
        self._client = self.peer.create_client(ChangeState, "/act_episode_recorder/change_state")
        self.node = self.make_recorder("act_episode_recorder")
        self.component = Component(self.node)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        assert self._client.wait_for_service(20)
        self.expect("UNAVAILABLE: the recorder is unconfigured")

    def make_recorder(self, name, **settings):
        settings = {
            "data_root": str(self.root),
            "min_free_gib": 0,
            "min_duration_s": 0.2,
            "sample_timeout_s": 1.5,
            **settings,
        }
        shared = {name: camera.feed for name, camera in self.cameras.items()}
        return RecorderNode(name, shared, parameter_overrides=[Parameter(k, value=v) for k, v in settings.items()])

    def listen(self, texts, topic=DEFAULTS.status_topic):
        self.peer.create_subscription(String, topic, lambda message: texts.append(message.data), LATCHED_READER)

    def change(self, *labels):
        for label in labels:
            request = ChangeState.Request()
            request.transition.label = label
            future = self._client.call_async(request)
            wait_for(future.done, label)
        return future.result().success

    def expect(self, start):
        wait_for(lambda: self.statuses and self.statuses[-1].startswith(start), f"{start} after {self.statuses}")

    def cycles(self, count):
        end = self.teleop.control_seq + count
        wait_for(lambda: self.teleop.control_seq >= end, "control cycles")

    def begin(self):
        self.teleop.grip = False
        self.expect("IDLE")
        self.teleop.press_b()
        self.expect("ARMED")
        self.teleop.grip = True
        self.expect("RECORDING")
        self.cycles(30)

    def record(self):
        self.begin()
        self.teleop.grip = False
        self.teleop.press_b()
        self.expect("IDLE")
        return self.statuses[-2]

    def stop_recorder(self):
        if self.component:
            self.component.close()
            self.component = None

    def close(self):
        self.stop_recorder()
        self._done.set()
        self._thread.join(20)
        self.peer.destroy_node()

    def _run(self):
        executor = SingleThreadedExecutor()
        executor.add_node(self.peer)
        while not self._done.is_set():
            executor.spin_once(max(self._now_ns + PERIOD_NS - time.monotonic_ns(), 0) / 1e9)
            while self._now_ns + PERIOD_NS <= time.monotonic_ns():
                self._now_ns += PERIOD_NS
                for camera in self.cameras.values():
                    camera.run_until(self._now_ns)
                sample = ActControlSample(**self.teleop.cycle(self._now_ns))
                if self.publishing:
                    self._samples.publish(sample)
        executor.shutdown()


@pytest.fixture
def bench(ros_domain, tmp_path):
    rclpy.init()
    bench = Bench(tmp_path / "data")
    yield bench
    bench.close()
    rclpy.shutdown()


def test_the_structured_status_says_what_the_text_says_and_keeps_the_code_of_a_fault(bench):
    statuses = []
    subscribe_to_status(bench.peer, statuses.append)
    wait_for(lambda: statuses, "the latched status")
    assert bench.change("configure", "activate")
    bench.record()
    bench.publishing = False
    bench.expect("UNAVAILABLE: no fresh control sample")
    wait_for(lambda: [status.text for status in statuses] == bench.statuses, "both topics to agree")
    assert [status.path for status in statuses if status.saved] == [bench.folder / "episode_0.hdf5"]
    assert statuses[0].reason == REASON_NOT_ACTIVE
    assert statuses[-1].reason == samples_absent(DEFAULTS).finding.reason


def test_buttons_and_commands_record_episodes_that_pass_the_check(bench):
    assert bench.change("configure", "activate")
    bench.record()
    assert bench.statuses[1:] == [
        *("UNAVAILABLE: the recorder is inactive", "IDLE", "ARMED", "RECORDING", "SAVING"),
        *(f"SAVED: {bench.folder}/episode_0.hdf5", "IDLE"),
    ]
    bench.commands.publish(Int32(data=1))
    bench.expect("ARMED")
    bench.teleop.grip = True
    bench.cycles(40)
    bench.commands.publish(Int32(data=2))
    bench.expect("IDLE")
    assert [check_file(bench.folder / f"episode_{n}.hdf5").findings for n in (0, 1)] == [(), ()]
    details = bench.node.health_details()
    assert (details["status"], details["task"], details["saved"]) == ("IDLE", "tomato_pick", "2")
    assert int(details["takes_left"]) > 0
    assert float(details["control_rate_hz"]) == pytest.approx(90, abs=0.2)
    bench.listen(late := [])
    assert wait_for(lambda: late, "the latched status") == ["IDLE"]


def test_a_result_is_never_lost_behind_the_idle_that_follows_it(bench):
    bench.listen(heard := [], "/burst")
    watcher = StatusWatcher(bench.peer, "/burst")
    status = StatusPublisher(bench.node, "/burst")
    status.publish(RecorderStatus(RecorderState.IDLE))
    wait_for(lambda: heard and watcher.current, "discovery")
    for number in range(100):
        status.publish(RecorderStatus(RecorderState.FINISHED, number, EpisodeOutcome.SAVED, detail=str(number)))
        status.publish(RecorderStatus(RecorderState.IDLE))
        wait_for(lambda number=number: heard[-2:] == [f"SAVED: {number}", "IDLE"], "both")
        assert watcher.wait_for(EpisodeOutcome.SAVED).episode == number
    assert len(heard) == 201


def test_a_fault_rejects_the_episode_and_bars_activation_until_its_cause_is_gone(bench):
    bench.change("configure", "activate")
    bench.begin()
    feed = bench.cameras["cam_high"].feed
    feed.problem = CameraProblem("camera_gone", "cam_high is unplugged")
    bench.expect("UNAVAILABLE: cam_high is unplugged")
    assert bench.statuses[-2] == "REJECTED: camera_gone (cam_high is unplugged)"
    assert (bench.node.state_label, bench.node.fault) == ("active", "cam_high is unplugged")
    bench.teleop.grip = False
    bench.teleop.press_b()
    bench.cycles(9)
    assert not bench.change("deactivate", "activate")
    assert bench.statuses[-2].startswith("REJECTED")
    feed.problem = None
    assert bench.change("activate")
    assert bench.record() == f"SAVED: {bench.folder}/episode_0.hdf5"


def test_activation_needs_samples_and_makes_nothing_without_them(bench):
    bench.publishing = False
    assert not bench.change("configure", "activate")
    bench.expect(f"UNAVAILABLE: no fresh control sample on {DEFAULTS.sample_topic}")
    assert list(bench.root.iterdir()) == []
    bench.publishing = True
    bench.cycles(9)
    assert bench.change("activate")
    bench.publishing = False
    wait_for(lambda: bench.node.fault.startswith("no fresh control sample"), "the fault")


@pytest.mark.parametrize("reason", ["deactivated", "interrupted"])
def test_leaving_the_active_state_rejects_the_episode_and_is_no_fault(bench, reason):
    bench.change("configure", "activate")
    bench.begin()
    bench.change("deactivate") if reason == "deactivated" else bench.stop_recorder()
    bench.expect("UNAVAILABLE")
    assert bench.statuses[-2].startswith(f"REJECTED: {reason}")
    assert bench.node.fault == ""
    with h5py.File(wait_for(lambda: next(bench.folder.glob("rejected/*"), None), "the file")) as file:
        assert (file.attrs["reject_reason"], file.attrs["interrupted"]) == (reason, reason == "interrupted")


def test_a_new_task_name_takes_effect_and_leftovers_there_are_recovered_first(bench):
    bench.change("configure", "activate", "deactivate")
    other = bench.root / "other"
    other.mkdir()
    with h5py.File(other / "episode_0.partial.hdf5", "w") as file:
        file["action"] = [[0.0] * 8]
    assert bench.node.set_parameters([Parameter("task_name", value="other")])[0].successful
    bench.change("activate")
    assert bench.record() == f"SAVED: {other}/episode_0.hdf5"
    assert len(list(other.glob("rejected/episode_0_crash_recovered_*.hdf5"))) == 1


def test_a_second_recorder_is_refused_and_harms_nothing(bench):
    bench.change("configure", "activate")
    bench.begin()
    second = bench.make_recorder("second", status_topic="/second")
    second.trigger_configure()
    second.trigger_activate()
    assert (second.state_label, second.fault[:22]) == ("inactive", "another recorder holds")
    refusal = StatusWatcher(bench.peer, "/second").wait_until(lambda status: status.detail == second.fault, "the fault")
    assert refusal.reason not in ("", REASON_NOT_ACTIVE)
    second.trigger_shutdown()
    second.destroy_node()
    bench.commands.publish(Int32(data=2))
    bench.expect("IDLE")
    assert bench.statuses[-2].startswith("SAVED")


def test_without_h5py_configure_says_so_and_makes_nothing(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert not bench.change("configure")
    bench.expect("UNAVAILABLE: h5py cannot be imported")
    assert not bench.root.exists()


def test_rounds_of_transitions_leak_no_thread_or_descriptor(bench):
    def one_round():
        assert bench.change("configure", "activate")
        bench.teleop.press_b()
        bench.expect("ARMED")
        assert bench.change("deactivate", "cleanup")

    def held():
        return threading.active_count(), len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    one_round()
    before = held()
    for _ in range(10):
        one_round()
    wait_for(lambda: all(now <= then for now, then in zip(held(), before, strict=True)), f"a return to {before}")


def test_a_defect_that_also_keeps_the_episode_from_ending_is_still_a_fault(bench, monkeypatch):
    assert bench.change("configure", "activate")
    bench.begin()
    with monkeypatch.context() as patch:
        patch.setattr(EpisodeRows, "summary", lambda _take: 1 / 0)
        bench.teleop.grip = False
        bench.teleop.press_b()
        assert wait_for(lambda: bench.node.fault, "the fault").startswith("ZeroDivisionError")
