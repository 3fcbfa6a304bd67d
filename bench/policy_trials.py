"""The reference policy against a blind replay, at the same unseen tomato positions, on the whole simulated rig.

./run demo --episodes 8 --data-root DIR
./run python bench/policy_trials.py DIR
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "support"))

from act_dataset.selection.select import select
from act_lifecycle.dds import use_loopback
from act_policy_lifecycle.serving.reference.policy import ReferencePolicy, read_demonstrations
from act_policy_lifecycle.serving.server import serving
from sim_rig import SimRig
from xr_rm_sim.scene.model import TOMATO_REGION_M


def trial(rig, place_m, *arguments):
    """Whether the command put the tomato in the basket, and how long it ran."""
    rig.operator.wait_until_ready()
    rig.sim.place_tomato(place_m)
    before, began_s = rig.sim.observe().tomatoes_in_basket, time.monotonic()
    done = subprocess.run(
        ["act", *arguments],
        env=os.environ | {"ROS_DOMAIN_ID": str(rig.domain_id), "XDG_STATE_HOME": str(rig.folder)},
        cwd=rig.folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    took_s = time.monotonic() - began_s
    if done.returncode:
        print(done.stdout[-1000:], done.stderr[-1000:])
    rig.operator.rest(0.5)
    picked = rig.sim.observe().tomatoes_in_basket > before
    rig.operator.go_home()
    rig.sim.place_tomato()
    return picked, took_s, done.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("episodes", type=Path)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1, help="of the positions; the demo's is 0")
    parser.add_argument("--only", choices=("policy", "replay"))
    parser.add_argument("--mode", choices=("serial", "overlap"), default="serial")
    arguments = parser.parse_args()
    use_loopback()

    episodes = read_demonstrations([arguments.episodes])
    taught_m = np.array([episode.place_m for episode in episodes])
    places_m = np.random.default_rng(arguments.seed).uniform(*TOMATO_REGION_M, (arguments.trials, 3))
    # The episode with the best chance: the one nearest the middle of the region.
    central = np.linalg.norm(taught_m - np.mean(TOMATO_REGION_M, axis=0), axis=1).argmin()
    picks, failed = {}, False
    with serving(ReferencePolicy(episodes)) as port, SimRig() as rig:
        rig.act_up("--sim").attach()
        episode = rig.folder / "episode.hdf5"  # evaluations are saved beside it
        episode.symlink_to(select([arguments.episodes]).used[central].path.resolve())
        commands = {
            "policy": ("policy", f"--port={port}", f"--mode={arguments.mode}", "--max-steps=600"),
            "replay": ("replay", str(episode)),
        }
        for name in [arguments.only] if arguments.only else commands:
            picks[name] = 0
            for place_m in places_m:
                picked, took_s, status = trial(rig, place_m, *commands[name])
                picks[name] += picked
                failed |= bool(status)
                nearest_mm = np.linalg.norm(taught_m - place_m, axis=1).min() * 1000
                print(
                    f"{name} at {place_m.round(3)}, {nearest_mm:.0f} mm from any episode: "
                    f"{'picked' if picked else 'missed'}, {took_s:.1f} s, status {status}",
                    flush=True,
                )
    for name, count in picks.items():
        print(f"{name}: {count} of {arguments.trials}, from {len(episodes)} episodes")
    shares = {name: count / arguments.trials for name, count in picks.items()}
    return int(failed or shares.get("policy", 1) < 0.8 or shares.get("replay", 0) > 0.2)


if __name__ == "__main__":
    sys.exit(main())
