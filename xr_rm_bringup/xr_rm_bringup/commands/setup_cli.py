"""`act setup`: chooses the nodes' Python or a rig's settings file, and remembers it."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xr_rm_bringup.options import RigOptions, remember_settings
from xr_rm_bringup.rigs.table import DEFAULT_RIG, RIGS


def add_setup(commands: Any, path: Callable[[str], Path]) -> None:
    parser = commands.add_parser(
        "setup",
        help="prepare the nodes' Python on an installed ROS, or choose a rig's settings file",
        description="With no option: complete the remembered Python or, if there is none, create one.",
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--python",
        type=path,
        metavar="PATH",
        help="a Python or an environment of yours: what is missing is added, and no installed version changes",
    )
    choice.add_argument(
        "--new",
        type=path,
        nargs="?",
        const=True,
        metavar="DIR",
        help="create a virtual environment (default: ~/.local/share/act/venv)",
    )
    choice.add_argument("--config", type=path, metavar="FILE", help="the settings that the real rig uses from now on")
    parser.add_argument("--rig", choices=RIGS, default=DEFAULT_RIG, help=f"for --config (default: {DEFAULT_RIG})")
    parser.set_defaults(run=_run)


def prepares_python(arguments: argparse.Namespace) -> bool:
    """Whether this is the one command that must work before the nodes have a Python."""
    return arguments.run is _run and arguments.config is None


def _run(arguments: argparse.Namespace) -> int:
    if arguments.config:
        from xr_rm_bringup.configuration.load import load_rig

        load_rig(RigOptions(rig=arguments.rig, config=arguments.config), Path(tempfile.gettempdir()))
        print(remember_settings(arguments.rig, arguments.config))
        return 0

    from xr_rm_bringup.environment.prepare import prepare

    try:
        prepare(arguments.python, None if arguments.new is True else arguments.new, new=bool(arguments.new))
    except KeyboardInterrupt:
        return 130
    return 0
