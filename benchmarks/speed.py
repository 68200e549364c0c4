"""Times each feature and interface beside its baseline, and prints a Markdown table and the hardware.

    ICDCHAP_DATA=FOLDER python benchmarks/speed.py [--torch-python PATH] [--ch4 NAME_OR_PATH]
    ICDCHAP_DATA=FOLDER python benchmarks/speed.py --half tune --only pipe --notes 50 --repeats 1

Run it on idle cores, two or more, in an install without PyTorch. Exits with 1 if a target is missed.

Notes       One half of mtsamples/other_notes.jsonl. Words are counted between spaces. The rows for two processes and
            the interfaces take the whole half.
Caches      Each timing has a new process, warmed on notes of the other half, and codes each note once.
Baseline    Unless the row names another: textcat_multilabel, default model, 50 labels, at the best of the batch
            sizes 1 to 64. Our pipelines keep their own batch size. All run on one thread, and results are read.
Start-up    Only the cold rows count it. For the command line, a run on the warm-up notes alone is subtracted.
Per core    Words over the longer of the clock time and the CPU time, which for Spark includes the JVM's.
Figures     Medians of the rounds. In each round every timing runs once, ours and the baseline in turn.
"""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from mtsamples import count_words
from processes import ONE_THREAD
from speed_checks import CHECKS, Bench, Figure, Probe, Row, Unavailable, measure
from speed_notes import HALVES, TIMES_AS_LONG, note_sets
from speed_probes import Figures

MISSED = "**missed**"


def quantity(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 100 else 1}f} {unit}"


def cells(row: Row, results: dict[Probe, Figures]) -> list[str]:
    figure, baseline = (results[x.probe][x.name] if isinstance(x, Figure) else x for x in (row.figure, row.baseline))
    if min(figure, baseline) <= 0:
        return [row.check, "too few notes to tell from start-up", "", "", ""]
    ratio = figure / baseline
    return [row.check, quantity(figure, row.unit), quantity(baseline, row.unit), f"{ratio:.2f}", verdict(row, ratio)]


def verdict(row: Row, ratio: float) -> str:
    if row.target is None:
        return "none"
    sign, met = ("≥", ratio >= row.target) if row.at_least else ("≤", ratio <= row.target)
    return f"{sign} {row.target:g}" + ("" if met else f", {MISSED}")


def table(rows: list[Row], results: dict[Probe, Figures]) -> str:
    head = [["Check", "Figure", "Baseline", "Ratio", "Target"], ["---", "--:", "--:", "--:", "---"]]
    return "\n".join(f"| {' | '.join(line)} |" for line in head + [cells(row, results) for row in rows])


def hardware() -> str:
    processor = platform.machine()
    if sys.platform == "linux" and (found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())):
        processor = found[1]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Hardware: {processor}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}. "
        f"Python {platform.python_version()}, spaCy {version('spacy')}, NumPy {version('numpy')}."
    )


def conditions(bench: Bench, half: str) -> list[str]:
    sets = (
        f"{name}, {len(texts):,} notes of {count_words(*texts) / len(texts):,.0f} words on average"
        for name, texts in bench.sets.items()
        if name in ("short", "long", "all", "warm-up")
    )
    lines = [hardware(), f"Notes, from the {half} half: {'; '.join(sets)}.", f"Rounds: {bench.repeats}."]
    if bench.batch_sizes:
        sizes = (f"{size} on {notes} notes" for notes, size in bench.batch_sizes.items())
        lines.append(f"The baseline's best batch size: {', '.join(sizes)}.")
    return lines


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--half", choices=HALVES, default="report", help="tune times the even lines, from 0, and report the odd ones")
    add("--only", nargs="+", choices=CHECKS, default=list(CHECKS), metavar="ROW", help=", ".join(CHECKS))
    add("--notes", type=int, metavar="N", help="at most N notes in each timing, and in its warm-up")
    add("--repeats", type=int, default=3, metavar="N", help="rounds; 3 by default")
    add("--ch4", default="en_icdchap_ch4", metavar="NAME_OR_PATH", help="the chapter 4 pipeline")
    add("--torch-python", default=sys.executable, metavar="PATH", help="a Python with PyTorch and this package")
    options = parser.parse_args()
    if options.notes is not None and options.notes < TIMES_AS_LONG:
        parser.error(f"--notes must be {TIMES_AS_LONG} or more; got {options.notes}")
    if options.repeats < 1:
        parser.error(f"--repeats must be 1 or more; got {options.repeats}")
    if not shutil.which(options.torch_python):
        parser.error(f"--torch-python: no program {options.torch_python}")
    return options


def main() -> int:
    options = parse_options()
    os.environ.update(ONE_THREAD)
    sets = note_sets(options.half, options.notes)
    rows: list[Row] = []
    skipped = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), sets, options.repeats, options.ch4, options.torch_python)
        for name in dict.fromkeys(options.only):
            try:
                rows += list(CHECKS[name](bench))
            except Unavailable as reason:
                skipped.append(f"Skipped {name}: {reason}.")
                print(skipped[-1], file=sys.stderr)
        probes = [side.probe for row in rows for side in (row.figure, row.baseline) if isinstance(side, Figure)]
        printed = table(rows, measure(probes, options.repeats, "Timing"))
    print(printed, "", *(f"- {line}" for line in conditions(bench, options.half) + skipped), sep="\n")
    return int(MISSED in printed)


if __name__ == "__main__":
    sys.exit(main())
