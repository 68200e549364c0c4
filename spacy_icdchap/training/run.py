"""Trains, evaluates and packages a pipeline."""

import io
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spacy.training.initialize import init_nlp
from spacy.training.loop import train as run_training

from .. import evaluation
from ..data.conversion import CorpusOptions, convert
from ..data.corpus import SPLITS, holds_shards, list_shards, note_lengths, read_corpus
from ..data.drafts import check_replaceable, drafting, scratch_near
from ..data.findings import Findings
from ..data.labels import LabelOptions
from ..data.notes import NoteOptions
from ..loading import load, locate
from .settings import TrainingOptions, training_config
from .wheels import VERSION, build_wheel, check_installable, install_wheel, package_name, wheel_name

MODEL, REPORT = "model-best", "report"


@dataclass(frozen=True)
class Trained:
    """`name` is what `spacy.load` takes once the wheel is installed. With no test notes there are no `figures`."""

    name: str
    model: Path
    wheel: Path
    figures: dict[str, Any] | None
    findings: Findings


def train(
    notes: Sequence[Path | str],
    output: Path | str,
    labels: Sequence[Path | str] = (),
    *,
    name: str = "icdchap_custom",
    version: str = VERSION,
    install: bool = False,
    overwrite: bool = False,
    options: TrainingOptions | None = None,
    note_options: NoteOptions | None = None,
    label_options: LabelOptions | None = None,
    corpus_options: CorpusOptions | None = None,
) -> Trained:
    """`notes` names files of notes, or one corpus. `output` gets the model, the report and the wheel, and no note."""
    output, options = Path(output), options or TrainingOptions()
    wheel_name(name, version)
    _check_output(output, overwrite)
    if install:
        check_installable(name, overwrite)
    if options.base:
        locate(options.base)
    corpus_options = replace(corpus_options or CorpusOptions(), progress=options.progress, overwrite=False)
    with scratch_near(output) as scratch:
        if corpus := _stored_corpus(notes, labels, corpus_options):
            findings = _describe(corpus, label_options)
        else:
            corpus = scratch / "corpus"
            findings = convert(notes, corpus, labels, note_options, label_options, corpus_options)
        _say(options, *findings.lines())
        if not findings.counts["valid"]:
            _say(options, "There are no valid notes, so the training notes choose the best checkpoint")
        meta = {"name": package_name(name).removeprefix("en_"), "version": version}
        model = fit(corpus, output, options, meta, overwrite)
        figures = None
        if findings.counts["test"]:
            _say(options, "Scoring the test notes")
            test, training = read_corpus(corpus / "test"), read_corpus(corpus / "train")
            figures = evaluation.evaluate(load(model), test, output / REPORT, training_notes=training)
        else:
            _say(options, "There are no test notes, so there is no report")
    _say(options, "Packaging")
    wheel = build_wheel(model, output, name, version)
    if install:
        install_wheel(wheel)
    return Trained(package_name(name), model, wheel, figures, findings)


def fit(
    corpus: Path | str,
    output: Path | str,
    options: TrainingOptions | None = None,
    meta: dict[str, str] | None = None,
    overwrite: bool = False,
) -> Path:
    """Training alone. Returns the folder of the best checkpoint."""
    output, options = Path(output), options or TrainingOptions()
    _check_output(output, overwrite)
    config = training_config(Path(corpus), options)
    _say(
        options,
        f"Learning the notes' terms and statistics, then training for {config['training']['max_steps']:,} steps",
    )
    nlp = init_nlp(config)
    nlp.meta.update({"description": "Suggests ICD codes for a person to confirm.", "license": ""} | (meta or {}))
    log = _ScoreTable() if options.progress else io.StringIO()
    with drafting(output) as draft:
        run_training(nlp, draft, stdout=log, stderr=log)
        shutil.rmtree(draft / "model-last")
    return output / MODEL


class _ScoreTable(io.StringIO):
    """Shows spaCy's table of scores, and not its other messages, which name the draft folder."""

    def write(self, text: str) -> int:
        if re.match(r"\s*(E |---|\d)", text):
            print(text.rstrip(), file=sys.stderr, flush=True)
        return len(text)


def _check_output(output: Path, overwrite: bool) -> None:
    check_replaceable(
        output, overwrite, "training run", lambda file: file.parts[0] in (MODEL, REPORT) or file.match("en_*.whl")
    )


def _stored_corpus(notes: Sequence[Path | str], labels: Sequence[Path | str], options: CorpusOptions) -> Path | None:
    stored = [Path(path) for path in notes if holds_shards(path)]
    if not stored:
        return None
    if len(notes) > 1 or labels or options != CorpusOptions(seed=options.seed, progress=options.progress):
        raise ValueError(
            f"{stored[0]} is a corpus, with labels and splits of its own. Give it without other files, "
            "and without options that choose labels or splits"
        )
    if not list_shards(stored[0] / "train"):
        raise ValueError(f"{stored[0]} has no train split. Name the folder that holds train/")
    return stored[0]


def _describe(corpus: Path, options: LabelOptions | None) -> Findings:
    system = next(read_corpus(corpus)).system
    if options and options.system not in (None, system):
        raise ValueError(f"The corpus {corpus} is labelled in {system}, not {options.system}. Leave out --system")
    counts = {split: len(note_lengths(corpus / split)) if list_shards(corpus / split) else 0 for split in SPLITS}
    return Findings(system, counts)


def _say(options: TrainingOptions, *lines: str) -> None:
    if options.progress:
        print(*lines, sep="\n", file=sys.stderr, flush=True)
