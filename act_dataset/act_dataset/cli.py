"""`act-data`. Each command imports what it needs when it runs, so that starting is instant."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="act-data", description="Work with recorded episodes. Needs no ROS.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    check = commands.add_parser(
        "check",
        help="apply the recorder's quality rules to episode files",
        description="Apply the recorder's quality rules to episode files. Exits 0 only when all pass.",
    )
    check.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, or a folder to search (rejected/ is left out)"
    )
    check.set_defaults(run=_check)

    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would otherwise complain as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def _check(arguments: argparse.Namespace) -> int:
    from act_dataset.check import check_paths

    passed = failed = 0
    for verdict in check_paths(arguments.paths):
        if verdict.findings:
            failed += 1
            _print(f"FAIL  {verdict.path}: {'; '.join(map(str, verdict.findings))}")
        else:
            passed += 1
            _print(f"ok    {verdict.path}: {verdict.note}")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


def _print(line: str) -> None:
    """Names and attributes come from files, and must not reach the terminal as control codes."""
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line))
