"""The arguments and output of `act-data compress`. The work is imported when it runs."""

import argparse
from pathlib import Path

from act_dataset.cli.arguments import EPISODES_HELP, Commands, add_jobs
from act_dataset.printable import printable, show


def add_compress(commands: Commands) -> None:
    compress = commands.add_parser(
        "compress",
        help="write verified copies with JPEG images",
        description="Write verified copies with JPEG images. Originals stay. Run again to resume or to add episodes.",
    )
    compress.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=EPISODES_HELP)
    compress.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder apart from the originals")
    compress.add_argument("--quality", type=quality_from_1_to_100, default=90, metavar="N", help="default 90")
    add_jobs(compress)
    compress.set_defaults(run=_compress)


def quality_from_1_to_100(text: str) -> int:
    quality = int(text)
    if not 1 <= quality <= 100:
        raise ValueError(text)
    return quality


def _compress(arguments: argparse.Namespace) -> int:
    from act_dataset.progress import progress_bar
    from act_dataset.storage.compress_command import compress_all, plan
    from act_dataset.workers import core_count

    written = failed = source_bytes = copy_bytes = 0
    copies, remarks = plan(arguments.paths, arguments.out)
    for line in remarks:
        show(line)
    outcomes = compress_all(copies, arguments.out, arguments.quality, arguments.jobs or core_count())
    for outcome in (bar := progress_bar(outcomes, total=len(copies), unit="episode")):
        bar.write(printable(str(outcome)))
        written += outcome.written
        failed += bool(outcome.finding)
        source_bytes += outcome.source_bytes
        copy_bytes += outcome.copy_bytes
    sizes = f"{source_bytes / 1e6:,.0f} MB to {copy_bytes / 1e6:,.0f} MB"
    print(f"{written} written, {len(copies) - written - failed} copied before, {failed} failed; {sizes}")
    return 1 if failed else 0
