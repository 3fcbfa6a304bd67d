"""`python -m act_dataset.training.openpi`. Arguments are checked before openpi, which is slow to import, is loaded."""

import argparse
import importlib.util
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from act_dataset.finding import DataError
from act_dataset.training.openpi.card import MODELS, read_card
from act_dataset.training.openpi.exported import read_export

_MAX_HORIZON = 1000


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m act_dataset.training.openpi", description="Run in openpi's folder."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    train = commands.add_parser(
        "train",
        help="fine-tune on an export",
        epilog="Other options, such as --exp-name NAME and --batch-size 8, go to openpi's trainer.",
        allow_abbrev=False,
    )
    train.add_argument("export", type=Path, help="a LeRobot v2.1 or v2.0 folder")
    train.add_argument("--model", choices=MODELS, default="pi05", help="default: %(default)s")
    train.add_argument("--horizon", type=int, default=30, help="actions in a chunk (default: %(default)s)")
    train.add_argument("--script", type=Path, default=Path("scripts/train.py"), help="default: %(default)s")
    serve = commands.add_parser("serve", help="serve a checkpoint that train wrote")
    serve.add_argument("checkpoint", type=Path, help="one step's folder")
    serve.add_argument("--host", default="127.0.0.1", help="the server has no password (default: %(default)s)")
    serve.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    arguments, overrides = parser.parse_known_args(argv)
    try:
        if arguments.command == "serve":
            parser.parse_args(argv)
            card = read_card(arguments.checkpoint)
            _commands().serve(arguments.checkpoint, card, arguments.host, arguments.port)
        else:
            if not 1 <= arguments.horizon <= _MAX_HORIZON:
                train.error(f"--horizon is {arguments.horizon}; use 1 to {_MAX_HORIZON}")
            export = read_export(arguments.export)
            if not arguments.script.is_file():
                train.error(f"there is no {arguments.script}; run this in openpi's folder, or give --script")
            _commands().train(export, arguments.model, arguments.horizon, arguments.script, overrides)
    except DataError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _commands() -> ModuleType:
    if importlib.util.find_spec("openpi") is None:
        raise DataError("no_openpi", f"{sys.executable} has no openpi; install act_dataset into openpi's environment")
    return importlib.import_module("act_dataset.training.openpi.commands")


if __name__ == "__main__":
    sys.exit(main())
