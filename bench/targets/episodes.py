"""Episodes on the whole simulated rig, under the default quality limits."""

import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
from std_msgs.msg import String

from act_lifecycle.interfaces import qos
from sim_rig import SimRig
from targets.row import Row, figure

SAME = 1.1  # "the same" allows a tenth more


@dataclass(frozen=True)
class Episode:
    verdict: str
    save_ms: float
    cpu_percent: list[float]
    """The container's, in each sway."""
    memory_mb: list[float]
    """After each sway."""


class Session:
    def __init__(self, rig):
        self._rig = rig.act_up("--sim").attach()
        self._container = rig.process("act_lifecycle.container")
        self._heard_s = {}
        rig.peer.node.create_subscription(String, "/act/recording_status", self._on_status, qos.LATCHED_READER)

    def record(self, sways, sway_s):
        """Starts at once: a recorder that refuses the B raises."""
        rig, cpu_percent, memory_mb = self._rig, [], []
        rig.start_episode()
        self._container.cpu_percent()
        for _ in range(sways):
            rig.sway(sway_s)
            cpu_percent.append(self._container.cpu_percent())
            memory_mb.append(self._container.memory_info().rss / 1e6)
        rig.operator.release()
        pressed_s = time.monotonic()
        if rig.status.current.startswith("RECORDING"):  # else it has ended by itself, and B would arm another
            rig.operator.press("B")
        verdict = rig.status.wait_for("SAVED", "REJECTED")
        if verdict.startswith("SAVED"):
            return Episode("SAVED", (self._heard_s["SAVED"] - pressed_s) * 1e3, cpu_percent, memory_mb)
        print(verdict)
        rig.wait_until_idle(60)
        return Episode(verdict.split()[1].strip(":"), np.nan, cpu_percent, memory_mb)

    def delete_episodes(self):
        for path in self._rig.task_folder.rglob("*.hdf5"):
            path.unlink()

    def _on_status(self, message):
        self._heard_s[message.data.partition(":")[0]] = time.monotonic()


def long_episodes(_folder, count=3):
    with SimRig() as rig:
        session = Session(rig)
        episodes = [session.record(11, 5.0) for _ in range(count)]
        rig.operator.press("B")
        answer = rig.status.wait_for("ARMED", "IDLE:")
    yield _saving("55 s", episodes)
    yield Row("B refused straight after a 55 s episode", int(answer != "ARMED"), "", "≤", 0)
    cpu, memory = (
        np.array([episode.cpu_percent for episode in episodes]),
        np.array([episode.memory_mb for episode in episodes]),
    )
    yield Row("Container CPU while recording", cpu.mean(), "% of a core", "<", 15, f"busiest 5 s: {figure(cpu.max())}")
    yield Row("Container memory while recording, most", memory.max(), "MB", "<", 300)
    yield _same("CPU at 55 s, as at 5 s", cpu[:, -1].mean(), cpu[:, 0].mean(), "%")
    yield _same("memory at 55 s, as at 5 s", memory[0, -1], memory[0, 0], "MB")


def typical_yield(_folder, count=50):
    episodes = []
    with SimRig(sim={"realism": "typical"}) as rig:
        session = Session(rig)
        for number in range(1, count + 1):
            episodes.append(session.record(4, 5.0))
            session.delete_episodes()
            print(f"episode {number} of {count}: {episodes[-1].verdict}", flush=True)
    saved = sum(episode.verdict == "SAVED" for episode in episodes)
    yield Row(f"Yield of {count} episodes of 20 s in a row", saved, "saved", "≥", count - 1, _rejections(episodes))
    cpu = np.mean([episode.cpu_percent for episode in episodes])
    yield Row("Container CPU while recording episodes of 20 s", cpu, "% of a core")


def in_a_row(_folder, count=100):
    episodes = []
    with SimRig() as rig:
        session = Session(rig)
        for _ in range(count):
            episodes.append(session.record(1, 2.1))
            session.delete_episodes()
    saved = sum(episode.verdict == "SAVED" for episode in episodes)
    yield Row(f"Yield of {count} episodes of 2 s in a row", saved, "saved", "≥", count, _rejections(episodes))
    yield _saving("2 s", episodes)
    half = count // 2
    cpu = [episode.cpu_percent[0] for episode in episodes]
    yield _same(f"CPU after {half} episodes, as at first", np.mean(cpu[half : half + 10]), np.mean(cpu[:10]), "%")
    for done in (half, count):
        yield _same(
            f"memory after {done} episodes, as at first",
            episodes[done - 1].memory_mb[0],
            episodes[0].memory_mb[0],
            "MB",
        )


def _saving(length, episodes):
    what = f"B to SAVED, p95, episodes of {length}"
    if not (times_ms := [episode.save_ms for episode in episodes if episode.verdict == "SAVED"]):
        return Row(what, None, note=_rejections(episodes))
    note = f"{len(times_ms)} saved of {len(episodes)}; median {figure(np.median(times_ms))} {_rejections(episodes)}"
    return Row(what, np.percentile(times_ms, 95, method="higher"), "ms", "<", 100, note.strip())


def _same(what, later, first, unit):
    return Row(f"Container {what}", later, unit, "≤", SAME * first, f"at first: {figure(first)}")


def _rejections(episodes):
    reasons = Counter(episode.verdict for episode in episodes if episode.verdict != "SAVED")
    return ", ".join(f"{count} {reason}" for reason, count in reasons.items())
