"""`act-data`. Each command imports what it needs when it runs, so that starting is instant."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from act_dataset.cli.check import add_check
from act_dataset.cli.compress import add_compress
from act_dataset.cli.evaluation import add_evaluation
from act_dataset.cli.export import add_export
from act_dataset.cli.mark import add_mark
from act_dataset.cli.report import add_report
from act_dataset.finding import DataError
from act_dataset.printable import printable


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="act-data", description="Work with recorded episodes. Needs no ROS.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    for add in (add_check, add_compress, add_report, add_mark, add_export, add_evaluation):
        add(commands)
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
    except ModuleNotFoundError as error:
        remedy = "on a ROS install run `act setup` and use `act-data`; elsewhere, install act_dataset with pip"
        print(f"act-data: {sys.executable} lacks {error.name}; {remedy}", file=sys.stderr)
        return 2
    except (DataError, OSError) as error:
        print(printable(f"act-data: {error}"), file=sys.stderr)
        return 2
    return status
