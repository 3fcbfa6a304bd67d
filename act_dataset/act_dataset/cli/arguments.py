"""Arguments that several `act-data` commands share."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
EPISODES_HELP = "a file, or a folder to search for saved and accepted episodes"


# argparse names these functions in its errors.
def positive_number(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def positive_integer(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive_integer, metavar="N", help="processes to use; default: one per core")
