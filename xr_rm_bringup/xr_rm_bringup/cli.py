"""The `act` command. Each subcommand imports its own code, so that --help is quick."""

import argparse
import sys
from pathlib import Path

from act_lifecycle.errors import Refusal
from act_lifecycle.namespace import add_namespace_option, given_namespace
from act_lifecycle.typed_text import expand_path, unquoted
from act_policy_lifecycle.replay.cli import add_replay
from act_policy_lifecycle.serve_cli import add_serve
from act_policy_lifecycle.trials.cli import add_policy
from act_tools.calibration.cli import add_calibrate
from act_tools.remote.cli import add_remote_commands
from xr_rm_bringup.commands.doctor_cli import add_doctor
from xr_rm_bringup.commands.setup_cli import add_setup, prepares_python
from xr_rm_bringup.options import ARMS, RigOptions
from xr_rm_bringup.rigs.table import DEFAULT_RIG, RIGS
from xr_rm_teleop.input.keyboard.cli import add_keyboard
from xr_rm_teleop.nodes.arm_cli import add_arm


def _up(arguments: argparse.Namespace) -> int:
    from xr_rm_bringup.commands.up import up

    recordable = arguments.arm == "right" and not arguments.mock
    return up(
        RigOptions(
            arm=arguments.arm,
            use_mock=arguments.mock,
            use_sim=arguments.sim,
            record_act=recordable if arguments.record is None else arguments.record,
            config=arguments.config,
            data_root=arguments.data_root,
            udp_port=arguments.udp_port,
            rig=arguments.rig,
            monitor=arguments.monitor,
            namespace=given_namespace() or "",
        )
    )


def _demo(arguments: argparse.Namespace) -> int:
    from xr_rm_bringup.commands.demo import demo

    return demo(arguments.episodes, arguments.data_root, arguments.config, arguments.policy, arguments.rig)


def _status(_arguments: argparse.Namespace) -> int:
    from act_tools.status import status

    return status()


def _label(arguments: argparse.Namespace) -> int:
    from act_tools.label import LABELS, label

    return label({name: text for name in LABELS if (text := getattr(arguments, name)) is not None})


def _text(text: str) -> str:
    try:
        return unquoted(text.encode().decode())
    except UnicodeError:
        raise argparse.ArgumentTypeError("is not UTF-8; set the terminal to UTF-8") from None


def _path(text: str) -> Path:
    if not text:  # as from an unset shell variable; Path would make it the current folder
        raise argparse.ArgumentTypeError("is blank; give a path")
    return Path(text)


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 10_000):
        raise argparse.ArgumentTypeError(f"got {text!r}; give a whole number from 1 to 10000")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="act", description="Run the rig. `act-data` works on its episodes.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    rig = argparse.ArgumentParser(add_help=False)
    rig.add_argument("--rig", choices=RIGS, default=DEFAULT_RIG, help=f"(default: {DEFAULT_RIG})")
    rig.add_argument("--config", type=_path, metavar="FILE", help="your settings (a real rig's default: see setup)")
    rig.add_argument("--data-root", type=_path, metavar="DIR", help="where task folders go (default: ~/ACT_Data)")

    demo = commands.add_parser("demo", parents=[rig], help="record picks by a scripted operator in the simulator")
    demo.add_argument("--episodes", type=_count, metavar="N", help="how many picks (default: 2, or 8 with --policy)")
    demo.add_argument("--policy", action="store_true", help="then learn from them, and pick a new tomato unaided")
    demo.set_defaults(run=_demo)

    up = commands.add_parser("up", parents=[rig], help="start the rig and keep it up until Ctrl+C")
    up.add_argument("--sim", action="store_true", help="the simulated arm and cameras, driven by your UDP packets")
    up.add_argument("--mock", action="store_true", help="a mock arm that needs no vendor SDK")
    up.add_argument("--arm", choices=ARMS, default="right", help="(default: right)")
    up.add_argument(
        "--record",
        action=argparse.BooleanOptionalAction,
        help="start the cameras and the recorder; on unless --mock or another --arm rules it out",
    )
    up.add_argument("--udp-port", type=int, metavar="N", help="where controller packets arrive (default: 15000)")
    up.add_argument("--monitor", action="store_true", help="serve a page with sounds (default: http://127.0.0.1:8800)")
    add_namespace_option(up, "none")
    up.set_defaults(run=_up)

    status = commands.add_parser("status", help="show a running rig's states, rates, disk room and last faults")
    add_namespace_option(status)
    status.set_defaults(run=_status)
    add_remote_commands(commands)
    add_setup(commands, _path)
    add_doctor(commands, rig)
    add_arm(commands)
    add_keyboard(commands)
    label = commands.add_parser("label", help="set or show the operator and scene that the next episodes carry")
    label.add_argument("--operator", type=_text, metavar="NAME")
    label.add_argument("--scene", type=_text, metavar="TEXT")
    add_namespace_option(label)
    label.set_defaults(run=_label)
    add_replay(commands)
    add_serve(commands)
    add_policy(commands)
    add_calibrate(commands)
    return parser


def _expanded(value: object) -> object:
    """Expands `~` in paths. The shell does not after `=`, in quotes, or if the tilde is full-width."""
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return expand_path(value) if isinstance(value, Path) else value


def _run(arguments: argparse.Namespace) -> int:
    try:
        return int(arguments.run(arguments))
    except ImportError as error:
        from act_lifecycle.environment.import_check import ROS_MODULES, require_imports

        # Explains the failure if this Python is the cause. Checking first would slow every command.
        require_imports(sys.executable, (*ROS_MODULES, error.name) if error.name else ROS_MODULES)
        raise


def main(*, in_ros_python: bool = False) -> int:
    """`in_ros_python` is set by the script that colcon installs. The command then moves to the nodes' Python."""
    arguments = _parser().parse_args()
    try:
        if in_ros_python and not prepares_python(arguments):
            from act_lifecycle.environment.interpreter import exec_module, nodes_python

            exec_module(nodes_python(), "xr_rm_bringup.cli")
        arguments = argparse.Namespace(**{name: _expanded(value) for name, value in vars(arguments).items()})
        return _run(arguments)
    except Refusal as refusal:
        print(f"act: {refusal}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
