"""Rebuild the paper's tables on a corpus, each figure as published and our way.

examples:
  python -m spacy_icdchap.evaluation.paper corpus/mimic3 training/paper
  python -m spacy_icdchap.evaluation.paper corpus/codiesp training/paper --smoke
  python -m spacy_icdchap.evaluation.paper corpus/mine training/paper --codes I10 I48 --set sizes.chapter_gru=64
"""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..report import check_output
from .settings import DEFAULT_CONFIG, read_settings
from .workflow import rebuild_tables


def main(args: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        f"python -m {__package__}", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="a corpus with train, valid and test splits")
    parser.add_argument("output", type=Path, help="a folder for metrics.json and report.html")
    parser.add_argument("--chapter", type=int, help="the chapter's number, in the corpus's system")
    parser.add_argument("--codes", nargs="+", default=(), metavar="CODE", help="codes or categories of that chapter")
    parser.add_argument("--config", type=Path, default=DEFAULT_CONFIG, help="if not configs/paper_tables.cfg")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting; repeatable")
    parser.add_argument("--smoke", action="store_true", help="use very small networks, to see that it runs")
    parser.add_argument("--full", action="store_false", dest="smoke", default=False, help="the default sizes")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    given = parser.parse_args(args)
    say = partial(print, file=sys.stderr)
    try:
        check_output(given.output, given.overwrite)
        settings = read_settings(given.config, given.set, given.smoke)
        results = rebuild_tables(given.corpus, given.output, settings, given.chapter, given.codes, say)
    except (ValueError, OSError) as error:
        parser.exit(2, f"Error: {error}\n")
    say(*results["notices"], f"Wrote {given.output / 'report.html'} and {given.output / 'metrics.json'}", sep="\n")


if __name__ == "__main__":
    main()
