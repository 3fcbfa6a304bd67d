"""What must hold whenever something befalls an episode.

with mid_episode(rig) as take:
    rig.sim.inject_camera("cam_high", unplugged=True)
    take.expect_rejected("camera_gone")
    rig.sim.clear_faults()
"""

import contextlib
import hashlib
import itertools
import math
import re
from pathlib import Path

import h5py

from isolation import wait_for

SHORT_EPISODES = {"min_duration_s": 0.3}
"""The `recorder` section of a rig for these tests."""

_SWAY_S = 0.6
# Teleop counts only the cycles that ran, so a stall shows in the times alone. The recorder calls this long a fault.
_SILENCE_NS = 500_000_000


def saved_episodes(folder):
    """A digest of each, by number."""
    names = (re.fullmatch(r"episode_(\d+)\.hdf5", path.name) for path in folder.glob("*.hdf5"))
    return {int(name[1]): hashlib.sha1((folder / name[0]).read_bytes()).digest() for name in names if name}


def record_short_episode(rig):
    rig.start_episode()
    rig.sway(_SWAY_S)
    verdict, _, path = rig.end_episode().partition(": ")
    assert verdict == "SAVED", path
    return Path(path)


def assert_arm_follows(rig):
    """With Grip held, the simulated arm goes where the hand goes, and back."""

    def sideways_m(seen):
        return seen.arms["right"].tcp_m[1]

    rig.operator.rest(0.3)  # for the arm to finish the previous movement
    start_m = sideways_m(rig.sim.observe())
    rig.move((0, 0.04, 0), 0.3)
    rig.operator.watch(lambda seen: sideways_m(seen) > start_m + 0.02, "the arm to follow the hand out")
    rig.move((0, -0.04, 0), 0.3)
    rig.operator.watch(lambda seen: sideways_m(seen) < start_m + 0.01, "the arm to follow the hand back")


def assert_a_blocked_arm_is_caught(rig):
    rig.operator.wait_until_ready()
    rig.sim.inject_arm(stuck=True)
    rig.start_episode()
    rig.move((0, 0.04, 0), 0.3)
    rig.operator.release()
    assert rig.status.wait_for("SAVED", "REJECTED").startswith("REJECTED")
    rig.operator.rest(0.2)
    blocked_m = rig.sim.observe().arms["right"].tcp_m
    rig.sim.clear_faults()
    rig.operator.rest(0.8)
    assert math.dist(blocked_m, rig.sim.observe().arms["right"].tcp_m) < 0.0005
    assert "see whether the arm is blocked" in rig.log


def assert_no_gap(samples):
    assert len(samples) > 1
    for before, sample in itertools.pairwise(samples):
        assert (sample.boot_id, sample.control_seq) == (before.boot_id, before.control_seq + 1)
        assert sample.control_monotonic_ns - before.control_monotonic_ns < _SILENCE_NS
        assert not sample.control_fault, sample.fault


class Episode:
    """The episode that the event befalls. Say what became of it with one of the `expect_` methods."""

    def __init__(self, rig, number):
        self.rig, self.number = rig, number
        self.saved = False
        self._earlier_rejects = set(self._rejects())

    def expect_rejected(self, *reasons):
        """Wait for its file in rejected/, under one of these reasons. Returns the file's attributes."""
        (path,) = wait_for(lambda: set(self._rejects()) - self._earlier_rejects, "the rejected file", 60)
        with h5py.File(path) as file:
            attributes = dict(file.attrs)
            assert len(file["action"]) == len(file["observations/qpos"]) == len(file["observations/images/cam_high"])
        assert attributes["reject_reason"] in reasons, (attributes["reject_reason"], attributes["reject_detail"])
        assert path.name.startswith(f"episode_{self.number}_{attributes['reject_reason']}_")
        path.unlink()
        return attributes

    def expect_saved(self, verdict=None):
        """End the episode as the operator does, unless it has its `verdict` already."""
        verdict = verdict or self.rig.end_episode()
        assert verdict == f"SAVED: {self.rig.task_folder / f'episode_{self.number}.hdf5'}", verdict
        self.saved = True

    def _rejects(self):
        return (self.rig.task_folder / "rejected").glob("*.hdf5")


@contextlib.contextmanager
def harmless(rig, *, teleop_runs=True):
    """Around an event. The block ends with the cause removed; then the rig must be whole again, unaided.

    The samples show no gap (unless teleop itself is the victim), the arm follows, earlier episodes are
    byte-identical, no number is used up, and the next episode saves. Only the first episode is kept afterwards.
    """
    rig.wait_until_idle()
    if not saved_episodes(rig.task_folder):
        record_short_episode(rig)
    earlier = saved_episodes(rig.task_folder)
    episode = Episode(rig, max(earlier) + 1)
    try:
        with rig.samples() as samples:
            yield episode
            rig.operator.release()
            rig.wait_until_idle(60)
            if not teleop_runs:
                rig.wait_until_heard()
            rig.start_episode()
            assert_arm_follows(rig)
            number = episode.number + episode.saved
            verdict = rig.end_episode()
            assert verdict == f"SAVED: {rig.task_folder / f'episode_{number}.hdf5'}", verdict
    finally:
        rig.operator.release()
    if teleop_runs:
        assert_no_gap(samples)
    now = saved_episodes(rig.task_folder)
    assert {number: now.get(number) for number in earlier} == earlier
    assert set(now) - set(earlier) == {episode.number, number}
    assert not list(rig.task_folder.glob("*.partial.hdf5"))
    for new in set(now) - set(earlier):
        (rig.task_folder / f"episode_{new}.hdf5").unlink()


@contextlib.contextmanager
def mid_episode(rig, *, teleop_runs=True):
    """`harmless`, with the block run while RECORDING and Grip held. Call `assert_arm_follows` during the fault."""
    with harmless(rig, teleop_runs=teleop_runs) as episode:
        rig.start_episode()
        rig.sway(_SWAY_S)
        yield episode


def states_since(rig, since_s, name):
    """The states that this node has reported since then, on the monotonic clock."""
    return [health.state for time_s, health in rig.peer.changes.copy() if time_s > since_s and health.node == name]


def boot_ids(rig):
    return {health.boot_id for health in rig.peer.health.copy().values()}


def wait_for_respawn(rig, old_boot_ids):
    wait_for(lambda: not boot_ids(rig) & old_boot_ids, "the container to be respawned", 60)
