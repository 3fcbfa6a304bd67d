"""Lists and adds the packages of another Python."""

import json
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from act_lifecycle.errors import Refusal
from xr_rm_bringup.environment.requirements import Requirement, release

_LIST_DEADLINE_S, _INSTALL_DEADLINE_S = 120, 3600
# Earlier releases download one version after another of Placo's large libraries to read their requirements.
_OLDEST_PIP = "24"
_LIST = """
import importlib.metadata, importlib.util, json, sys
versions = [(each.metadata.get("Name"), each.version) for each in importlib.metadata.distributions()]
print(json.dumps([versions, [module for module in sys.argv[1:] if importlib.util.find_spec(module)]]))
"""


def installed_versions(python: Path, requirements: Sequence[Requirement]) -> dict[str, str | None]:
    """Each package's version by its normalized name. None for a required library that has no record of its version.

    That is usual for an SDK that was built from source, which pip would overwrite.
    """
    modules = [requirement.module for requirement in requirements]
    listed = _run(python, ["-c", _LIST, *modules], "listing the packages", _LIST_DEADLINE_S, capture=True)
    versions, importable = json.loads(listed.splitlines()[-1])
    installed: dict[str, str | None] = {each.name: None for each in requirements if each.module in importable}
    # Of two copies, the first on the path is the one that is imported.
    return installed | {re.sub(r"[-_.]+", "-", name).lower(): version for name, version in versions[::-1] if name}


def add_packages(python: Path, wanted: Sequence[str], installed: Mapping[str, str | None]) -> None:
    """Installs `wanted` with every installed version held. If they conflict, pip fails before it changes anything."""
    install = ["install", "--disable-pip-version-check", "--no-warn-script-location", "--prefer-binary"]
    with tempfile.TemporaryDirectory(prefix="act-") as folder:
        pip = ["-m", "pip"]
        if release(installed.get("pip") or "") < release(_OLDEST_PIP):
            # A temporary copy, since the environment's own pip must not change either.
            fetch = [*pip, *install, "--quiet", "--no-warn-conflicts", "--target", folder, f"pip>={_OLDEST_PIP}"]
            _run(python, fetch, "downloading a newer pip", _INSTALL_DEADLINE_S)
            pip = [str(Path(folder, "pip"))]
        held = Path(folder, "installed.txt")
        pins = [f"{name}=={version}\n" for name, version in installed.items() if version and release(version)]
        held.write_text("".join(pins), encoding="utf-8")
        _run(python, [*pip, *install, "--constraint", str(held), *wanted], "pip", _INSTALL_DEADLINE_S)


def _run(python: Path, arguments: list[str], step: str, deadline_s: float, *, capture: bool = False) -> str:
    # -E and the folder: ROS's packages on PYTHONPATH, and files in the current folder, are not the environment's.
    command, output = [str(python), "-E", *arguments], subprocess.PIPE if capture else None
    try:
        return subprocess.run(command, stdout=output, text=True, cwd="/", timeout=deadline_s, check=True).stdout
    except subprocess.TimeoutExpired:
        raise Refusal(f"{step} took more than {deadline_s:g} s in {python}; check the network and try again") from None
    except subprocess.CalledProcessError:
        raise Refusal(
            f"{step} failed in {python}, for the reason above, and no installed version was changed; "
            "correct that, or run `act setup --new` for a separate environment"
        ) from None
