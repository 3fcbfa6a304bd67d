"""Environments of their own for the programs that read our exports. `python consumers.py` builds them ahead of time."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "act-consumers"
INSTALL_TIMEOUT_S = 1800

# name: (from conda-forge, whose PyTorch is a small CPU build; from pip)
RECIPES = {
    # With a later av, this release cannot decode at all.
    "lerobot-0.3.3": (["pytorch=2.7.1=cpu*", "torchvision=0.22.0=cpu*"], ["lerobot==0.3.3", "av==15.1.0", "h5py"]),
    "lerobot-newest": (
        ["pytorch=2.13.0=cpu*", "torchvision=0.28.0=cpu*"],
        ["lerobot[dataset,training]==0.7.1", "h5py", "msgpack", "websockets"],
    ),
}


def foreign_environment():
    """The variables for a process that must load none of this environment's libraries."""
    ours = {"LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE", "PYTHONPATH", "VIRTUAL_ENV"}
    return {name: value for name, value in os.environ.items() if name not in ours}


def python_of(name):
    """The interpreter of the named environment, which is built first if its recipe is new."""
    conda, pip = RECIPES[name]
    prefix = CACHE / name
    python, stamp = prefix / "bin" / "python", prefix / ".recipe"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != repr(RECIPES[name]):
            if not shutil.which("micromamba"):
                raise RuntimeError(f"building {prefix} needs micromamba on the PATH; install it and try again")
            shutil.rmtree(prefix, ignore_errors=True)
            for command in (
                ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "python=3.12", "pip", *conda],
                [python, "-m", "pip", "install", "--quiet", *pip],
            ):
                subprocess.run(command, env=foreign_environment(), check=True, timeout=INSTALL_TIMEOUT_S)
            stamp.write_text(repr(RECIPES[name]))
    return python


def run_offline(name, *arguments, home, timeout_s=600):
    """Runs the named environment's Python with the model hub off and its caches in `home`; returns what it printed."""
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(home), "TORCH_HOME": str(home)}
    done = subprocess.run(
        [python_of(name), *map(str, arguments)],
        env=foreign_environment() | offline,
        cwd=home,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout_s,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


if __name__ == "__main__":
    for recipe in RECIPES:
        print(python_of(recipe))
