"""The software version that is stored in each episode."""

import shutil
import subprocess
from importlib import metadata
from pathlib import Path


def software_version() -> str:
    """The release, and in a checkout the commit, marked if files have changed since."""
    # The wheel and a colcon install have different names.
    names = ("act-lifecycle-suite", "xr_rm_bringup")
    release = next((found.version for name in names for found in metadata.distributions(name=name)), "unknown")
    checkout = Path(__file__).resolve().parents[3]
    if not ((checkout / ".git").exists() and shutil.which("git")):
        return release
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--exclude=*"]
    commit = subprocess.run(command, capture_output=True, text=True, timeout=10, check=False).stdout.strip()
    return f"{release}+{commit}" if commit else release
