"""Two model-labelled sets of MTSamples notes: the tuning notes, and the sample discharge summaries."""

from collections.abc import Iterator
from pathlib import Path

import srsly

from ...icd import get_system
from ..corpus import LabelledNote
from ..findings import Findings
from ..labelled import read_labelled
from ..labels import LabelOptions
from .folders import find_file, outside_folder

TUNING_LABELS = Path("assets/tuning/labels.jsonl")


def read_tuning(system: str, folder: Path | None = None, labels: Path = TUNING_LABELS) -> Iterator[LabelledNote]:
    """The repository holds the ids and codes, principal diagnosis first; the text is outside data."""
    notes = find_file(outside_folder("mtsamples", folder), "other_notes.jsonl")
    if not labels.is_file():
        raise FileNotFoundError(f"{labels} is missing. Run this in a clone of the project")
    texts = {str(note["id"]): note["text"] for note in srsly.read_jsonl(notes)}
    for row in srsly.read_jsonl(labels):
        if row["id"] not in texts:
            raise ValueError(f"{notes} lacks the tuning note {row['id']}. Use the whole file")
        codes = [get_system(system).normalise(code) for code in row[system]]
        yield LabelledNote(row["id"], texts[row["id"]], None, system, codes, next(iter(codes), None))


def read_samples(folder: Path | None = None) -> list[LabelledNote]:
    """Labelled in ICD-10-CM only."""
    folder, findings = outside_folder("mtsamples", folder), Findings()
    texts, codes = find_file(folder, "discharge_summaries.jsonl"), find_file(folder, "discharge_codes.tsv")
    notes = list(read_labelled([texts], [codes], label_options=LabelOptions(system="icd10cm"), findings=findings))
    if findings.errors:
        raise ValueError(str(findings.errors[0]))
    return notes
