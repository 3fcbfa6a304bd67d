"""What a person may ask to train on besides real demonstrations. Light enough for a command line to import."""

import argparse
from dataclasses import dataclass

ROLLOUTS = ("none", "successes", "all")


@dataclass(frozen=True)
class Wanted:
    rollouts: str = "none"
    mix_sim_and_real: bool = False

    def __post_init__(self) -> None:
        if self.rollouts not in ROLLOUTS:
            raise ValueError(f"rollouts is {self.rollouts!r}; use one of {', '.join(ROLLOUTS)}")


DEMONSTRATIONS = Wanted()
EVERY_KIND = Wanted("all", mix_sim_and_real=True)


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("which episodes train")
    group.add_argument(
        "--rollouts",
        choices=ROLLOUTS,
        default="none",
        help="a policy's own episodes to use: none (default), those marked as successes, or all, failures included",
    )
    group.add_argument("--mix-sim-and-real", action="store_true", help="use simulated episodes beside real ones")


def wanted_by(arguments: argparse.Namespace) -> Wanted:
    return Wanted(arguments.rollouts, arguments.mix_sim_and_real)
