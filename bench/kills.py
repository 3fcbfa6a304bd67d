"""SIGKILL the simulated rig's container at random moments of recording and saving, and judge what is left.

./run env PYTHONPATH=test/support python bench/kills.py [KILLS]
"""

import argparse
import hashlib
import random
import re
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
from std_msgs.msg import Int32

from act_dataset.layouts.joint import CONTROL_NS
from act_dataset.quality.check import check_file
from act_dataset.storage.salvage import HDF5_ERRORS
from act_lifecycle.dds import use_loopback
from isolation import wait_for
from sim_rig import CAMERAS, RECORDER, SimRig

START, SAVE = 1, 2
EPISODE_S = (0.3, 1.8)  # several syncs, and long enough that an episode can miss more than the limit
MAX_MISSING_S = 1.0
MIN_READABLE_SHARE = 0.97
# The kill must be what ends an episode, so the rules that a busy machine breaks are out of the way.
RECORDER_SETTINGS = {
    **dict.fromkeys(("max_sample_gap_ms", "max_feedback_age_ms", "max_frame_age_ms", "max_camera_skew_ms"), 2000.0),
    **dict.fromkeys(("min_sample_rate_hz", "min_camera_fps", "max_frame_loss_ratio", "max_repeat_skip_ratio"), 1.0),
    "min_duration_s": 0.1,
    "sample_timeout_s": 2.0,
}


@dataclass(frozen=True)
class Kill:
    status: str
    """The last that the recorder published."""
    fate: str
    """saved, recovered, or kept (unreadable, under a dated name). Anything else is a fault."""
    missing_s: float = 0.0


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def missing_s(path: Path, began_s: float, ended_s: float) -> float:
    """How much of the episode the file lacks. Reads every value; raises ValueError unless they make whole samples."""
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        datasets = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
        if len(lengths := {len(dataset) for dataset in datasets}) != 1:
            raise ValueError(f"datasets of lengths {sorted(lengths)}")
        for dataset in datasets:
            values = dataset[:]
            if dataset.ndim == 4 and not all(image.any() for image in values):
                raise ValueError(f"a blank image in {dataset.name}")
        times_s = file[CONTROL_NS][:] / 1e9
    if not all(times_s[1:] > times_s[:-1]) or not all(times_s > 0):
        raise ValueError("sample times are blank or out of order")
    return max(0.0, ended_s - (float(times_s[-1]) if len(times_s) else began_s))


class Trial:
    def __init__(self, rig: SimRig) -> None:
        self._rig = rig
        self._commands = rig.peer.node.create_publisher(Int32, "/recorder/command", 10)
        self._saved: dict[Path, str] = {}
        self._kept: set[Path] = set()

    def save_one(self) -> float:
        """An episode for the kills to spare. Returns how long SAVING lasted."""
        for _ in range(10):
            self._begin()
            time.sleep(0.7)
            self._commands.publish(Int32(data=SAVE))
            self._rig.status.wait_for("SAVING", "REJECTED")
            began_s = time.monotonic()
            verdict, _, path = self._rig.status.wait_for("SAVED", "IDLE", "UNAVAILABLE").partition(": ")
            if verdict == "SAVED":
                lasted_s = time.monotonic() - began_s
                self._saved[Path(path)] = digest(Path(path))
                return lasted_s
            self._clear()
        sys.exit("no episode would save; see the rig's log")

    def kill(self, episode_s: float, saving_s: float | None) -> Kill | None:
        """None if the episode had ended for another reason, which proves nothing."""
        rig = self._rig
        container, boot_id = rig.process("act_lifecycle.container"), rig.peer.health[RECORDER].boot_id
        began_s = self._begin()
        time.sleep(episode_s)
        if rig.status.current != "RECORDING":
            self._clear()
            return None
        ended_s = time.monotonic()
        if saving_s is not None:
            self._commands.publish(Int32(data=SAVE))
            rig.status.wait_for("SAVING", "REJECTED")
            time.sleep(saving_s)
        container.kill()
        rig.operator.release()
        time.sleep(0.1)  # for its last words to arrive
        status = rig.status.current.partition(":")[0]
        wait_for(lambda: rig.peer.health[RECORDER].boot_id != boot_id, "the container's respawn", 60)
        rig.wait_until_idle(60)
        kill = self._judge(status, began_s, ended_s)
        self._clear()
        return kill

    def _begin(self) -> float:
        rig = self._rig
        for _ in range(20):
            rig.operator.release()
            rig.wait_until_idle(60)
            wait_for(self._commands.get_subscription_count, "the recorder to listen")
            rig.status.skip_unread()
            self._commands.publish(Int32(data=START))
            if rig.status.wait_for("ARMED", "IDLE:", "UNAVAILABLE") == "ARMED":
                rig.operator.grip()
                if rig.status.wait_for("RECORDING", "IDLE", "UNAVAILABLE") == "RECORDING":
                    return time.monotonic()
        sys.exit(f"no episode would start: {rig.status.current}")

    def _new_files(self) -> list[Path]:
        return sorted(set(self._rig.task_folder.rglob("*.hdf5")) - set(self._saved) - self._kept)

    def _judge(self, status: str, began_s: float, ended_s: float) -> Kill | None:
        if harmed := [path.name for path, known in self._saved.items() if not path.exists() or digest(path) != known]:
            return Kill(status, f"harmed {harmed}")
        if len(new := self._new_files()) != 1:
            return Kill(status, f"left {[path.name for path in new]}")
        path, number = new[0], max(int(path.stem.split("_")[1]) for path in self._saved) + 1
        if re.fullmatch(rf"episode_{number}_[0-9T]+\.partial\.hdf5", path.name) and status != "SAVED":
            self._kept.add(path)
            return Kill(status, "kept")
        try:
            lacks_s = missing_s(path, began_s, ended_s)
        except HDF5_ERRORS as error:
            return Kill(status, f"damaged {path.name}: {error}")
        if path.name == f"episode_{number}.hdf5" and not check_file(path).findings:
            self._saved[path] = digest(path)
            return Kill(status, "saved", lacks_s)
        with h5py.File(path, "r") as file:
            reason, marked = file.attrs.get("reject_reason"), file.attrs["episode_status"] == "rejected"
        if not (marked and path.match(f"rejected/episode_{number}_{reason}_*")):
            return Kill(status, f"mislabelled {path.name}")
        if reason != "crash_recovered":
            return None
        announced = status in ("SAVED", "IDLE")
        return Kill(status, "lost after SAVED" if announced else "recovered", lacks_s)

    def _clear(self) -> None:
        """Delete all but the first and the latest episode: episodes are 55 MB a second."""
        self._rig.wait_until_idle(60)
        for path in [*self._new_files(), *list(self._saved)[1:-1]]:
            self._saved.pop(path, None)
            path.unlink(missing_ok=True)


def report(kills: list[Kill]) -> bool:
    for status, fate in sorted({(kill.status, kill.fate) for kill in kills}):
        lacks_s = [kill.missing_s for kill in kills if (kill.status, kill.fate) == (status, fate)]
        figures = f"missing: median {statistics.median(lacks_s):.2f} s, most {max(lacks_s):.2f} s"
        print(f"{len(lacks_s):3} in {status:9} {fate:9} {figures}")
    faults = sum(kill.fate not in ("saved", "recovered", "kept") for kill in kills)
    readable = sum(kill.fate in ("saved", "recovered") and kill.missing_s <= MAX_MISSING_S for kill in kills)
    print(f"{readable} of {len(kills)} readable with at most {MAX_MISSING_S:g} s missing; {faults} faults")
    return not faults and readable >= MIN_READABLE_SHARE * len(kills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    use_loopback()
    chance = random.Random(arguments.seed)
    kills: list[Kill] = []
    with SimRig(cameras={name: {"warm_up_s": 0.5} for name in CAMERAS}, recorder=RECORDER_SETTINGS) as rig:
        trial = Trial(rig.act_up("--sim").attach())
        saving_s = statistics.median(trial.save_one() for _ in range(3))
        print(f"SAVING lasts {saving_s * 1e3:.0f} ms", flush=True)
        for _ in range(3 * arguments.kills):
            into_saving_s = chance.uniform(0, saving_s) if len(kills) % 2 else None
            if kill := trial.kill(chance.uniform(*EPISODE_S), into_saving_s):
                kills.append(kill)
            print(len(kills), kill or "not counted: the episode had been rejected before the kill", flush=True)
            if len(kills) == arguments.kills:
                break
    sys.exit(0 if report(kills) and len(kills) == arguments.kills else 1)


if __name__ == "__main__":
    main()
