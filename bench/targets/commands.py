"""Whole commands, timed from outside with their start-up."""

import shutil
import statistics
import subprocess
import time

import h5py
import numpy as np

from act_dataset.layouts import joint
from episode_layouts import write_rm75
from sim_rig import WARM_UP_S, SimRig
from targets.footage import SAMPLES, write_footage_episode
from targets.row import Row


def seconds(*command):
    began_s = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} ended with status {done.returncode}: {done.stdout[-500:]} {done.stderr}")
    return time.perf_counter() - began_s


def start_up(_folder):
    for program in ("act", "act-data"):
        times_s = [seconds(program, "--help") for _ in range(9)]
        yield Row(f"`{program} --help`", statistics.median(times_s), "s", "<", 0.3, f"slowest of 9: {max(times_s):.2f}")


def check(folder, few=500, many=5000):
    model = write_rm75(folder / "model.hdf5", 900, image=lambda *_: np.ones((2, 2, 3), np.uint8))
    (task := folder / "picks").mkdir()
    random = np.random.default_rng(0)

    def checked_after_adding(numbers):
        for number in numbers:
            with h5py.File(shutil.copy(model, task / f"episode_{number}.hdf5"), "r+") as file:
                offsets = np.append(random.normal(0, 0.02, joint.JOINT_COUNT), 0)
                for path in (joint.QPOS, joint.ACTION):
                    file[path][:] += offsets
        return seconds("act-data", "check", task)

    few_s = checked_after_adding(range(few))
    yield Row(f"`act-data check`, {few} episodes", few_s, "s", "<", 5)
    many_s = checked_after_adding(range(few, many))
    yield Row(f"`act-data check`, {many:,} episodes: linear", many_s, "s", "≤", few_s * many / few)


def others(folder):
    yield from _on_episodes(folder)
    yield from _calibrate(folder)
    for name in ("rm75", "cr5"):
        with SimRig(name) as rig:
            began_s = time.monotonic()
            rig.act_up("--sim").wait_until_idle(60)
            note = f"with {WARM_UP_S:g} s of camera warm-up"
            yield Row(f"`act up --sim --rig {name}`, to IDLE", time.monotonic() - began_s, "s", note=note)


def _on_episodes(folder):
    for count in (90, SAMPLES):
        episode = write_footage_episode(folder / f"{count}/episode_0.hdf5", count)
        for name, *options in (("check", "--deep"), ("compress", "--out", folder / f"jpeg{count}")):
            label = "check --deep" if name == "check" else name
            yield Row(
                f"`act-data {label}`, an episode of {count // 30} s", seconds("act-data", name, episode, *options), "s"
            )
    short = next((folder / "jpeg90").rglob("*.hdf5"))
    for count in (5, 200):
        (task := folder / f"task{count}").mkdir()
        for number in range(count):
            # Each has its own motion: copies of one episode would count once.
            with h5py.File(shutil.copy(short, task / f"episode_{number}.hdf5"), "r+") as file:
                file["action"][0, 0] += 1e-6 * number
        yield Row(f"`act-data report`, {count} episodes", seconds("act-data", "report", task, "--out", folder), "s")


def _calibrate(folder):
    from board_scene import render_folder  # loads OSMesa, whose threads the other groups can do without

    for count in (15, 60):
        for step, *options in (("intrinsics",), ("hand-eye", "--mounting", "eye-to-hand")):
            views = folder / f"{step}{count}"
            render_folder(views, "eye-to-hand", count, seed=count, hand_held=step == "intrinsics")
            yield Row(f"`act calibrate {step}`, {count} views", seconds("act", "calibrate", step, views, *options), "s")
