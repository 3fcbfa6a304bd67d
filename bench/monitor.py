"""The monitor in Chromium on a simulated rig; docs/monitor.md has the commands. Exits 1 past a limit.

`latency N` times N rejections of each kind. `load N` records N episodes with each state of the page.
"""

import contextlib
import statistics
import sys
import time

import numpy as np
import psutil

from browser import chromium
from monitor_page import REJECTED_TONE, heard, monitored_rig, open_page, unmute, until

LIMIT_S = 0.3
EPISODE_S = 4.0
FAULTS = {
    "A pressed": lambda rig: rig.operator.press("A"),
    "camera unplugged": lambda rig: rig.sim.inject_camera(rig.cameras[0], unplugged=True),
    "camera silent": lambda rig: rig.sim.inject_camera(rig.cameras[0], silent=True),
}


def reject(rig, page, inject):
    """Seconds from the fault to the frame that shows it, and to its sound. None if the episode failed sooner."""
    rig.wait_until_idle()
    rig.start_episode()
    rig.sway(0.8)
    page.evaluate("tones.length = states.length = 0")
    spoiled, fault_s = rig.status.current != "RECORDING", time.time()
    inject(rig)
    rig.status.wait_for("REJECTED")
    times_s = None
    if not spoiled:
        shown_s = until(page, "states.find(([state]) => state.endsWith('REJECTED'))?.[1]")
        times_s = shown_s - fault_s, heard(page, REJECTED_TONE) - fault_s
    rig.operator.release()
    rig.sim.clear_faults()
    time.sleep(0.6)  # a silent camera's fault comes after the rejection
    return times_s


def latency(rig, browser, url, rounds):
    page, worst_s = open_page(browser, url), 0.0
    unmute(page)
    for fault, inject in FAULTS.items():
        rows = [row for _ in range(rounds) if (row := reject(rig, page, inject))]
        cells = [f"{statistics.median(each) * 1e3:.0f} / {max(each) * 1e3:.0f}" for each in zip(*rows, strict=True)]
        print(f"{fault}, {len(rows)} episodes, median / worst ms: shown {cells[0]}, sounded {cells[1]}")
        worst_s = max(worst_s, *map(max, rows))
    return worst_s > LIMIT_S


@contextlib.contextmanager
def page_that_is(state, rig, browser, url):
    with contextlib.ExitStack() as undo:
        if state != "closed":
            page = undo.enter_context(open_page(browser, url))
            unmute(page)
            until(page, "document.querySelector('figure:not(.blank)') !== null")
        frozen = [rig.process("act_tools.monitor")] if state == "monitor frozen" else []
        if state == "stalled":
            frozen = [child for child in psutil.Process().children(recursive=True) if "chrom" in child.name()]
        for process in frozen:
            process.suspend()
            undo.callback(process.resume)
        time.sleep(2.3 if state == "closed" else 0.5)  # until the previews have stopped, or the page has settled
        yield


def load(rig, browser, url, rounds):
    states = ("closed", "open", "stalled", "monitor frozen")
    periods_ms, verdicts = {state: [] for state in states}, {state: [] for state in states}
    for state in states * rounds:  # interleaved, so that other work on the machine falls on all alike
        with page_that_is(state, rig, browser, url):
            rig.wait_until_idle()
            rig.start_episode()
            with rig.samples() as samples:
                rig.sway(EPISODE_S)
            verdicts[state].append(rig.end_episode())
        periods_ms[state] += list(np.diff([sample.control_monotonic_ns for sample in samples]) / 1e6)
        if rig.status.current == "ARMED":  # the episode had ended already, so its B began another
            rig.operator.press("B")
        for path in rig.task_folder.glob("episode_*[0-9].hdf5"):
            path.unlink()
    for state, periods in periods_ms.items():
        error = np.abs(np.array(periods) - np.median(periods))
        lost = [verdict for verdict in verdicts[state] if not verdict.startswith("SAVED")]
        print(
            f"{state}: {1e3 / np.mean(periods):.2f} Hz, period error median {np.median(error):.2f} ms, "
            f"p99 {np.percentile(error, 99):.2f} ms; saved {rounds - len(lost)} of {rounds}",
            *lost,
        )
    return any(not verdict.startswith("SAVED") for each in verdicts.values() for verdict in each)


if __name__ == "__main__":
    measure, rounds = {"latency": latency, "load": load}[sys.argv[1]], int(sys.argv[2])
    rig, url = monitored_rig(*sys.argv[3:])
    with rig, chromium() as browser:
        rig.act_up("--sim", "--monitor").attach()
        sys.exit(measure(rig, browser, url, rounds))
