"""A disk that does not answer costs one episode, and holds up no thread of the recorder for long."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from act_dataset.finding import DataError
from act_lifecycle.interfaces.codes import RecorderCommand
from commands import support_environment
from disks import mounted_disk
from isolation import wait_for
from recorder_rig import Rig
from recorder_rig_cr5 import Cr5Rig

POLICY = {"source": 3, "teleop_active": False, "right_grip": False, "run_id": 7}


@pytest.mark.parametrize("make", [Rig, Cr5Rig])
def test_the_recorders_own_thread_never_touches_the_disk(make, tmp_path, monkeypatch):
    rig, caller, calls = make(tmp_path), threading.get_ident(), []

    def watch(owner, name):
        call = getattr(owner, name)

        def watched(*arguments, **options):
            if threading.get_ident() == caller and str(tmp_path) in str(arguments[0]):
                calls.append((name, arguments[0]))
            return call(*arguments, **options)

        patch.setattr(owner, name, watched)

    with monkeypatch.context() as patch:
        for name in ("stat", "lstat", "statvfs", "access", "listdir", "scandir", "open", "mkdir", "unlink"):
            watch(os, name)
        watch(Path, "open")
        assert rig.activate().record().startswith("SAVED")
        rig.recorder.on_command(RecorderCommand.START_ROLLOUT, rig.now_ns)
        rig.grip(1, **POLICY)
        rig.recorder.on_command(RecorderCommand.SAVE_FAILURE, rig.now_ns)
        rig.release()
        rig.close()
    assert "_rollouts/episode_0" in rig.result and calls == []


@pytest.mark.slow
def test_b_and_activation_are_refused_while_every_call_hangs_and_leave_nothing_behind(make_rig, monkeypatch):
    rig, running, statvfs = make_rig().activate(), threading.Event(), os.statvfs
    monkeypatch.setattr(os, "statvfs", lambda place: running.wait(60) and statvfs(place))
    threads = threading.active_count()
    try:
        for _ in range(2):
            rig.press_b()
            rig.run(1)
            assert rig.statuses[-1].startswith(f"IDLE: the disk of {rig.folder} did not answer")
        rig.close(stopping=False)
        released = rig.recorder.storage.released
        with pytest.raises(DataError, match="did not answer"):
            rig.activate()
        assert threading.active_count() <= threads + 1 and not released.is_set()
    finally:
        running.set()
    assert released.wait(30)
    assert rig.files() == []
    assert rig.activate().record() == f"SAVED: {rig.folder}/episode_0.hdf5"


# In a process of its own: a thread that kept the GIL in a frozen call would stop the test that must thaw the disk.
_CHILD = """
import sys, time
from pathlib import Path
from isolation import wait_for
from recorder_rig import Rig
from recorder_rig_cr5 import Cr5Rig

sys.modules["recorder_rig_cr5"].true_opening = lambda _time_ns: 1.0  # or a second episode could not start
rig = {robot}(Path(sys.argv[1])).activate()
rig.paced = False
{before}
print("ready", flush=True)
input()
{frozen}
time.sleep(0.5)
rig.step()
print(rig.statuses[-1], flush=True)
input()
wait_for(lambda: rig.step() or rig.states[-1] == "IDLE" and not rig.disk.busy, "the disk")
wait_for(lambda: not list(Path(sys.argv[1]).rglob("*.partial.hdf5")), "the unused file to go")
rig.paced = True
print(rig.record(), flush=True)
rig.close()
"""
_CAUGHT_UP = "; held = rig.recorder._open; wait_for(lambda: held.writer._file.count == held.rows.count, 'the writer')"
MOMENTS = {
    "start": ("", "rig.press_b()", "IDLE: the disk of", 0),
    "start_rollout": ("", "rig.recorder.on_command(3, rig.now_ns)", "IDLE: the disk of", 0),
    "cancel": ("rig.press_b()", "rig.press_b()", "IDLE: cancelled", 0),
    "save": ("rig.begin(); rig.release(0.5)" + _CAUGHT_UP, "rig.press_b()", "SAVING", 1),
    # With no rows left to write, the first write is the one that trims.
    "trim": (
        "rig.begin(); rig.release(0.5)\nwhile rig.recorder._open.rows.count % 15: rig.step()\npass" + _CAUGHT_UP,
        "rig.recorder.on_command(2, rig.now_ns)",
        "SAVING",
        1,
    ),
}


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with mounted_disk(tmp_path_factory.mktemp("frozen"), "ext4", 1) as disk:
        yield disk


@pytest.mark.slow
@pytest.mark.parametrize(
    ("robot", "moment"), [*(("Rig", each) for each in MOMENTS), ("Cr5Rig", "start"), ("Cr5Rig", "trim")]
)
def test_a_frozen_file_system_never_stops_the_process(disk, tmp_path, robot, moment):
    before, frozen, status, saved_count = MOMENTS[moment]
    root, shown = disk.path / f"{robot}_{moment}", tmp_path / "shown"
    root.mkdir()
    command = [sys.executable, "-c", _CHILD.format(robot=robot, before=before, frozen=frozen), root]
    environment = support_environment()

    def line(number):
        return wait_for(lambda: shown.read_text().split("\n")[:-1][number:], f"line {number}", 20)[0]

    with (
        shown.open("w") as output,
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=output, bufsize=0) as child,
    ):
        try:
            assert line(0) == "ready"
            with disk.stalled():
                child.stdin.write(b"\n")
                assert line(1).startswith(status)
            child.stdin.write(b"\n")
            assert line(2) == f"SAVED: {root}/tomato_pick/episode_{saved_count}.hdf5"
            assert child.wait(20) == 0
        finally:
            child.kill()
