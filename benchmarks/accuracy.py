"""The tables of docs/accuracy.md that compare designs. Run it from a clone, with ICDCHAP_DATA set.

    python benchmarks/accuracy.py encoders stages curve --plot docs/images/learning-curve.svg

Each design is trained on CodiEsp train, to be scored on dev, and on the bundled notes, to be scored on the tuning
notes. `--folds 4` scores CodiEsp by cross-validation on train instead: choose a design on that, never on dev.
"""

import argparse
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.util import load_config

from spacy_icdchap import load
from spacy_icdchap.data.corpus import LabelledNote, split_notes, write_corpus
from spacy_icdchap.data.findings import Findings
from spacy_icdchap.data.sources.bundled import read_bundled
from spacy_icdchap.data.sources.codiesp import read_codiesp
from spacy_icdchap.data.sources.mtsamples import read_tuning
from spacy_icdchap.evaluation import Prediction, score
from spacy_icdchap.evaluation.charts import Line, line_chart
from spacy_icdchap.evaluation.report import format_figure
from spacy_icdchap.training import TrainingOptions, fit

CONFIGS = Path(__file__).parents[1] / "configs"
CODER = "components.code_attention_textcat"
UNLABELLED = ("Z79", "V", "W", "X", "Y")  # In the tuning notes
CURVE = (0, 50, 200, 500)
VALID = 0.05

Split = list[tuple[str, LabelledNote]]


@dataclass(frozen=True)
class Design:
    """`encoder` names the config whose encoder is used."""

    encoder: str = "default"
    without: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    base: str | None = None


TABLES = {
    "encoders": {
        "BiGRU (default)": Design(),
        "Transformer": Design("transformer"),
        "Pretrained, MiniLM": Design("pretrained"),
    },
    "stages": {
        "Whole pipeline": Design(),
        "No sections": Design(without="section_extractor"),
        "No chapter stage": Design(without="chapter_entity_scorer", settings={f"{CODER}.gate": False}),
        "Chapter sums, but no gate": Design(settings={f"{CODER}.gate": False}),
        "No learned terms": Design(settings={f"{CODER}.learn_terms": False}),
        "No coding rules": Design(without="coding_rules"),
    },
}


def predict(design: Design, config: str, notes: Split) -> Iterator[tuple[LabelledNote, Prediction]]:
    """Trains on the train and valid notes, if there are any, and codes the test notes."""
    changed = load_config(CONFIGS / f"{config}.cfg")
    networks = [
        each["components"]["code_attention_textcat"]["model"]
        for each in (changed, load_config(CONFIGS / f"{design.encoder}.cfg"))
    ]
    networks[0]["encoder"] = networks[1]["encoder"]
    changed["nlp"]["pipeline"] = [name for name in changed["nlp"]["pipeline"] if name != design.without]
    test = [note for split, note in notes if split == "test"]
    with tempfile.TemporaryDirectory() as scratch:
        if len(test) < len(notes):
            changed.to_disk(path := Path(scratch, "config.cfg"))
            write_corpus(Path(scratch, "corpus"), (pair for pair in notes if pair[0] != "test"))
            options = TrainingOptions(design.base, not design.base, config=path, overrides=design.settings)
            nlp = load(fit(Path(scratch, "corpus"), Path(scratch, "model"), options))
        else:
            nlp = load(str(design.base), disable=["coding_rules"])
    for note, doc in zip(test, nlp.pipe(note.text for note in test), strict=True):
        yield note, Prediction(doc._.codes)


def on_codiesp(design: Design, folds: int, limit: int | None = None) -> dict[str, Any]:
    notes = list(read_codiesp(Findings(), valid=VALID, limit=limit))
    splits = [notes]
    if folds:
        known = [pair for pair in notes if pair[0] != "test"]
        splits = [
            [("test" if at % folds == fold else split, note) for at, (split, note) in enumerate(known)]
            for fold in range(folds)
        ]
    return score((pair for each in splits for pair in predict(design, "codiesp", each)), "icd10cm")["codes"]


def on_tuning(design: Design) -> dict[str, Any]:
    notes = split_notes(read_bundled("icd10cm"), test=0) + [("test", note) for note in read_tuning("icd10cm")]
    return score(predict(design, "default", notes), "icd10cm", ignore=UNLABELLED)["codes"]


def print_row(*cells: Any) -> None:
    print(
        "| " + " | ".join(cell if isinstance(cell, str) else format_figure(cell) for cell in cells) + " |", flush=True
    )


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def compare(designs: Mapping[str, Design], folds: int) -> None:
    print_heading("Design", "CodiEsp MAP", "CodiEsp F1", "CodiEsp recall", "Tuning F1", "Tuning recall")
    for name, design in designs.items():
        codiesp, tuning = on_codiesp(design, folds), on_tuning(design)
        print_row(
            name, codiesp["map"], codiesp["f1"], codiesp["recall"]["value"], tuning["f1"], tuning["recall"]["value"]
        )


def curve(plot: Path | None) -> None:
    """Fine-tunes the shipped pipeline, which saw no CodiEsp note."""
    print_heading("CodiEsp notes", "MAP", "F1")
    results = []
    for size in CURVE:
        results.append(on_codiesp(Design(base="icd10cm"), 0, size))
        print_row(str(size), results[-1]["map"], results[-1]["f1"])
    if plot:
        lines = [
            Line(
                name,
                [(size, each[key]["value"]) for size, each in zip(CURVE, results, strict=True)],
                [(each[key]["low"], each[key]["high"]) for each in results],
            )
            for name, key in (("Micro-F1", "f1"), ("MAP", "map"))
        ]
        chart = line_chart("Scores on CodiEsp dev by training notes", lines, "CodiEsp training notes", "Score on dev")
        plot.write_text(chart + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=[*TABLES, "curve"])
    parser.add_argument("--folds", type=int, default=0)
    parser.add_argument("--plot", type=Path, help="an SVG file for the learning curve")
    given = parser.parse_args()
    for table in given.tables:
        curve(given.plot) if table == "curve" else compare(TABLES[table], given.folds)
