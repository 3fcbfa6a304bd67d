"""The control cycle: its cost and delay on the emulated controller, and its period on the whole simulated rig."""

import subprocess
import sys
import time

import numpy as np
import teleop_timing

from isolation import wait_for
from sim_rig import RECORDER, SimRig
from targets import empty_loop
from targets.row import Row, figure

PERIOD_MS = empty_loop.PERIOD_NS / 1e6
KILLS = 3


def cycle(_folder):
    times_ns = teleop_timing.run()
    for what, name, limit_ms in (
        ("Control cycle, QP and publish included, p99", teleop_timing.CYCLE, 2),
        ("UDP packet to command on the wire, p99", teleop_timing.LATENCY, PERIOD_MS + 2),
    ):
        median_ms, p99_ms = np.percentile(times_ns[name], (50, 99)) / 1e6
        yield Row(what, p99_ms, "ms", "<", limit_ms, f"median {figure(median_ms)}")


def period(_folder):
    command = [sys.executable, empty_loop.__file__]
    with SimRig() as rig, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as loop:
        rig.act_up("--sim").attach()
        with rig.samples() as samples:
            recording, killed = zip(*(_record_then_kill(rig) for _ in range(KILLS)), strict=True)
        empty_ns = np.array(loop.communicate(timeout=10)[0].split(), np.int64)
    if lost := samples[-1].control_seq - samples[0].control_seq + 1 - len(samples):
        raise RuntimeError(f"{lost} control samples did not arrive, so the periods are unknown")
    ours_ns = np.array([sample.control_monotonic_ns for sample in samples])
    for when, spans_ns in (("recording", recording), ("container killed", killed)):
        ours_ms, empty_ms = (_periods_ms(times_ns, spans_ns) for times_ns in (ours_ns, empty_ns))
        for what, statistic, margin_ms in (("Period error, p99", _p99_error_ms, 0.5), ("Longest gap", np.max, 5)):
            base_ms = statistic(empty_ms)
            note = f"empty loop: {figure(base_ms)}; {len(ours_ms)} cycles"
            yield Row(f"{what}, {when}", statistic(ours_ms), "ms", "≤", base_ms + margin_ms, note)


def _record_then_kill(rig):
    """The span of recording, and that from the kill until the recorder is back. The arm is driven in both."""
    container, boot_id = rig.process("act_lifecycle.container"), rig.peer.health[RECORDER].boot_id
    rig.start_episode()
    began_ns = time.monotonic_ns()
    rig.sway(7)
    if not rig.status.current.startswith("RECORDING"):
        raise RuntimeError(f"the episode ended early; the recorder shows {rig.status.current}")
    killed_ns = time.monotonic_ns()
    container.kill()

    def back():
        rig.sway(1.5)
        return rig.peer.health[RECORDER].boot_id != boot_id and rig.peer.state(RECORDER) == "active"

    wait_for(back, "the container's respawn", 60)
    back_ns = time.monotonic_ns()
    rig.operator.release()
    rig.wait_until_idle(60)
    return (began_ns, killed_ns), (killed_ns, back_ns)


def _periods_ms(times_ns, spans_ns):
    ends_ns = times_ns[1:]
    inside = np.any([(start < ends_ns) & (ends_ns <= end) for start, end in spans_ns], axis=0)
    return np.diff(times_ns)[inside] / 1e6


def _p99_error_ms(periods_ms):
    return np.percentile(np.abs(periods_ms - PERIOD_MS), 99)
