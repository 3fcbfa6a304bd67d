"""Measures the speed targets and prints one table. Exits 1 if a row is missed or not run."""

import argparse
import contextlib
import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path

from act_lifecycle.dds import use_loopback
from targets import commands, control, episodes, export, loader, posture, smoothing, writer
from targets.row import Row, table

GROUPS = {
    "writer": writer.against_the_limit,
    "recorders": writer.against_other_recorders,
    "long": episodes.long_episodes,
    "cycle": control.cycle,
    "period": control.period,
    "posture": posture.closed_paths,
    "smoothing": smoothing.against_other_filters,
    "short": episodes.in_a_row,
    "yield": episodes.typical_yield,
    "export": export.against_lerobot,
    "check": commands.check,
    "loader": loader.against_reopening,
    "startup": commands.start_up,
    "commands": commands.others,
}


def measure(group):
    """A group that breaks keeps the rows that it has given, and the others still run."""
    rows = []
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, contextlib.redirect_stdout(sys.stderr):
        try:
            for row in group(Path(folder)):
                print("bench:", *filter(None, row.cells()), sep="  ", flush=True)
                rows.append(row)
        except Exception as error:
            traceback.print_exc()
            why = " ".join(f"{type(error).__name__}: {str(error)[-200:]}".replace("|", " ").split())
            rows.append(Row("Its other rows" if rows else "All its rows", None, note=why))
    return rows


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--long-episodes", type=int, default=3, metavar="N", help="of 55 s, for `long` (default: 3)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in GROUPS]:
        parser.error(f"no rows are named {', '.join(unknown)}; use {', '.join(GROUPS)}")
    if arguments.long_episodes < 1:
        parser.error(f"--long-episodes is {arguments.long_episodes}, need 1 or more")
    use_loopback()
    groups = GROUPS | {"long": partial(episodes.long_episodes, count=arguments.long_episodes)}
    rows = [(name, row) for name in arguments.names or groups for row in measure(groups[name])]
    print(table(rows))
    return int(any(row.result in ("missed", "not run") for _, row in rows))


if __name__ == "__main__":
    sys.exit(main())
