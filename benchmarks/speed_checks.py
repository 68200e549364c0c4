"""The checks of speed.py: what each row measures, beside what, and its target."""

import json
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from mtsamples import count_words, write_texts
from processes import ICDCHAP, run
from speed_probes import BASELINE, Figures

HERE = Path(__file__).parent
LENGTHS = ("short", "long")
RATE = "words/s"
# A cold start is quick and noisy, so it is run this many times for each repeat.
COLD_STARTS = 3


@dataclass(frozen=True)
class Probe:
    """A command that prints its figures as JSON. Rows that name equal probes share their runs."""

    command: tuple[object, ...]

    def __call__(self) -> list[Figures]:
        return [json.loads(run(*self.command).output)]


class ColdStart(Probe):
    """A command that is timed from outside."""

    def __call__(self) -> list[Figures]:
        runs = [run(*self.command) for _ in range(COLD_STARTS)]
        return [{"ms": 1000 * one.seconds, "mb": one.peak_mb} for one in runs]


class Figure(NamedTuple):
    probe: Probe
    name: str


class Row(NamedTuple):
    """The target bounds the figure over the baseline. A baseline that is a number is a limit."""

    check: str
    unit: str
    figure: Figure
    baseline: Figure | float
    target: float | None

    @property
    def at_least(self) -> bool:
        """Whether more is better, as it is for a rate."""
        return self.unit.endswith("/s")


class Unavailable(Exception):
    """Why a check cannot run here."""


def measure(probes: Iterable[Probe], repeats: int, label: str) -> dict[Probe, Figures]:
    """Medians. The probes take turns, so that a slow spell of the machine falls on all alike."""
    samples: dict[Probe, list[Figures]] = {probe: [] for probe in probes}
    for repeat in range(1, repeats + 1):
        print(f"{label}: round {repeat} of {repeats}", file=sys.stderr)
        for probe, figures in samples.items():
            figures += probe()
    return {
        probe: {name: statistics.median(one[name] for one in figures) for name in figures[0]}
        for probe, figures in samples.items()
    }


class Bench:
    """What the checks share: the notes on disk, the options, and the baseline's batch sizes."""

    def __init__(self, folder: Path, sets: dict[str, list[str]], repeats: int, ch4: str, torch_python: str) -> None:
        self.folder, self.sets, self.repeats, self.ch4, self.torch_python = folder, sets, repeats, ch4, torch_python
        self.batch_sizes: dict[str, int] = {}
        self._files = {name: write_texts(folder / f"{name}.jsonl", texts) for name, texts in sets.items()}

    def probe(self, name: str, notes: str, **options: Any) -> Probe:
        files = self._files["warm-up"], self._files[notes]
        return Probe((sys.executable, HERE / "speed_probes.py", name, *files, json.dumps(options)))

    def baseline_rate(self, notes: str) -> Figure:
        if notes not in self.batch_sizes:
            (rates,) = measure([self.probe("batch_sizes", notes)], self.repeats, f"Batch size, {notes} notes").values()
            self.batch_sizes[notes] = int(max(rates, key=rates.__getitem__))
        return Figure(self.probe("pipe", notes, model=BASELINE, batch_size=self.batch_sizes[notes]), "rate")


def need(extras: str, *modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise Unavailable(f"no {' or '.join(missing)}. Run pip install '.[{extras}]'")


def pipe(bench: Bench) -> Iterator[Row]:
    for notes in LENGTHS:
        ours = Figure(bench.probe("pipe", notes), "rate")
        yield Row(f"All chapters, `nlp.pipe`, {notes} notes", RATE, ours, bench.baseline_rate(notes), target=2)


def ch4(bench: Bench) -> Iterator[Row]:
    if not (Path(bench.ch4, "config.cfg").is_file() or (bench.ch4.isidentifier() and find_spec(bench.ch4))):
        raise Unavailable(f"no pipeline {bench.ch4!r}. Run spacy project run all, or give --ch4 NAME_OR_PATH")
    for notes in LENGTHS:
        ours = Figure(bench.probe("pipe", notes, model=bench.ch4), "rate")
        yield Row(f"Chapter 4, `nlp.pipe`, {notes} notes", RATE, ours, bench.baseline_rate(notes), target=3)


def one_note(bench: Bench) -> Iterator[Row]:
    for notes in LENGTHS:
        ours, baseline = bench.probe("one_note", notes), bench.probe("one_note", notes, model=BASELINE)
        for name, title in {"median": "median", "p99": "99th percentile"}.items():
            yield Row(f"`nlp(text)`, {notes} note, {title}", "ms", Figure(ours, name), Figure(baseline, name), target=1)


def import_spacy() -> Figure:
    if find_spec("torch"):
        raise Unavailable("PyTorch slows `import spacy`. Run in a default install, and give --torch-python")
    return Figure(ColdStart((sys.executable, "-c", "import spacy")), "ms")


def cold_start(bench: Bench) -> Iterator[Row]:
    for notes in LENGTHS:
        path = bench.folder / f"{notes}.txt"
        path.write_text(text := bench.sets[notes][0], encoding="utf-8")
        ours = ColdStart((*ICDCHAP, "code", path))
        title = f"`icdchap code`, cold, a note of {count_words(text):,} words"
        yield Row(f"{title}, beside `import spacy`", "ms", Figure(ours, "ms"), import_spacy(), target=2.5)
        yield Row(f"{title}, peak memory beside its limit", "MB", Figure(ours, "mb"), 500, target=1)


def help_text(bench: Bench) -> Iterator[Row]:
    ours = Figure(ColdStart((*ICDCHAP, "--help")), "ms")
    yield Row("`icdchap --help`, beside `import spacy`", "ms", ours, import_spacy(), target=0.5)


def two_processes(bench: Bench) -> Iterator[Row]:
    """`nlp.pipe` has no target: spaCy sends every Doc back whole, and the parent process rebuilds each in turn."""
    for title, name, target in (("`icdchap code`", "command_line", 1.7), ("`nlp.pipe`", "pipe", None)):
        two, one = (Figure(bench.probe(name, "all", **options), "rate") for options in ({"n_process": 2}, {}))
        yield Row(f"Two processes beside one, {title}", RATE, two, one, target)


def interface(title: str, name: str, needs: tuple[str, ...], bench: Bench) -> Iterator[Row]:
    if needs:
        need(*needs)
    ours, baseline = (Figure(bench.probe(probe, "all"), "core_rate") for probe in (name, "pipe"))
    yield Row(f"{title}, per core, beside `nlp.pipe`", RATE, ours, baseline, target=0.7)


def training(bench: Bench) -> Iterator[Row]:
    if (
        run(bench.torch_python, "-c", "import importlib.util as u; print(u.find_spec('torch'))").output.strip()
        == b"None"
    ):
        raise Unavailable("no torch. Give --torch-python a Python that has it and this package")
    probe = Probe((bench.torch_python, HERE / "training_speed.py"))
    for network in ("BiGRU", "Transformer"):
        for batch in ("sentences", "whole notes", "cut notes"):
            ours, theirs = (Figure(probe, f"{network}, {batch}, {side}") for side in ("ours", "PyTorch"))
            yield Row(f"Training the {network} on {batch}, beside PyTorch", "tokens/s", ours, theirs, target=1)


def shapes(bench: Bench) -> Iterator[Row]:
    baseline = Figure(bench.probe("pipe", "unjoined"), "microseconds")
    for title, notes, limit in (
        ("Notes ten times as long", "joined", 1.1),
        ("The same with no sentence breaks", "unbroken", 3),
        ("The same length, one term repeated", "repeated", 3),
    ):
        ours = Figure(bench.probe("pipe", notes), "microseconds")
        yield Row(f"{title}, beside long notes", "µs/word", ours, baseline, target=limit)


CHECKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "pipe": pipe,
    "ch4": ch4,
    "one-note": one_note,
    "cold-start": cold_start,
    "help": help_text,
    "two-processes": two_processes,
    "dataframe": partial(interface, "DataFrame", "dataframe", ()),
    "command-line": partial(interface, "Command line", "command_line", ()),
    "http": partial(interface, "HTTP batches", "http", ("review,dev", "fastapi", "uvicorn", "psutil")),
    "spark": partial(interface, "Spark", "spark", ("spark,dev", "pyspark", "psutil")),
    "training": training,
    "shapes": shapes,
}
