"""`act serve`. Where the rig is not installed, `python -m act_policy_lifecycle.serve_cli` is the same command."""

import argparse
import signal
import sys
import threading
from pathlib import Path

from act_dataset.selection.options import add_selection_options, wanted_by

_HELP = "serve a policy learned from episodes, or a lerobot ACT checkpoint, over OpenPI's protocol"


def add_serve(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    _add_arguments(commands.add_parser("serve", help=_HELP, description=_HELP))


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="episodes, their folders, or a checkpoint")
    parser.add_argument("--host", default="127.0.0.1", help="where to listen; there is no login (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="0 uses a free one (default: 8000)")
    parser.add_argument("--export", type=Path, metavar="DIR", help="a checkpoint's training data, if it has moved")
    add_selection_options(parser)
    parser.set_defaults(run=_serve)


def _serve(arguments: argparse.Namespace) -> int:
    from act_dataset.finding import DataError
    from act_policy_lifecycle.serving.lerobot_policy import LerobotPolicy, checkpoint_in
    from act_policy_lifecycle.serving.reference.policy import ReferencePolicy, read_demonstrations
    from act_policy_lifecycle.serving.server import Policy, serving

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        checkpoint = checkpoint_in(arguments.paths[0]) if len(arguments.paths) == 1 else None
        policy: Policy = (
            LerobotPolicy(checkpoint, arguments.export)
            if checkpoint
            else ReferencePolicy(read_demonstrations(arguments.paths, wanted_by(arguments)))
        )
        with serving(policy, arguments.host, arguments.port) as port:
            print(f"serving {policy.metadata['policy']} on {arguments.host}:{port}", flush=True)
            threading.Event().wait()
    except DataError as error:
        print(f"act: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    return 0


if __name__ == "__main__":
    _parser = argparse.ArgumentParser(description=_HELP)
    _add_arguments(_parser)
    sys.exit(_serve(_parser.parse_args()))
