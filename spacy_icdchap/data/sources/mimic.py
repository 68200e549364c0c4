"""MIMIC-III and MIMIC-IV discharge summaries, from the user's own copy. One text for each admission."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..columns import Column, fold
from ..conversion import CorpusOptions, convert_keyed
from ..corpus import check_output
from ..findings import Findings
from ..labelled import DISCHARGE_SUMMARY, Keyed
from ..labels import LabelOptions, read_labels
from ..note import Note, NoteError
from ..notes import read_notes
from ..tables import RowError, read_rows
from .folders import find_file

_NOTEEVENTS = [
    Column(name, (name,)) for name in ("row_id", "subject_id", "hadm_id", "category", "description", "iserror", "text")
]


def convert_mimic(
    version: int, folder: Path, output: Path, system: str, options: CorpusOptions, procedures: bool = False
) -> Findings:
    """MIMIC-IV has admissions of both code systems: only those of `system` are kept."""
    if version == 3 and system != "icd9cm":
        raise ValueError("MIMIC-III is labelled in ICD-9-CM. Give --system icd9cm")
    check_output(output, options.overwrite)
    notes = find_file(folder, "NOTEEVENTS.csv" if version == 3 else "discharge.csv")
    if procedures:
        options = replace(options, procedures=[find_file(folder, "PROCEDURES_ICD.csv")])
    findings, label_options = Findings(), LabelOptions(system=system, id_column="hadm_id")
    labels = read_labels([find_file(folder, "DIAGNOSES_ICD.csv")], label_options, findings)
    # A null code marks an admission that was never coded.
    labels.codings = {key: coding for key, coding in labels.codings.items() if coding.codes}
    keyed = _noteevents(notes, findings) if version == 3 else _discharge(notes)
    return convert_keyed(keyed, labels, output, label_options, options, findings)


def _noteevents(path: Path, findings: Findings) -> Iterator[Keyed]:
    for row in read_rows(path, _NOTEEVENTS):
        if isinstance(row, RowError):
            yield NoteError(row.values.get("row_id"), row.message, row.place)
        elif fold(row.get("category")) != DISCHARGE_SUMMARY:
            continue
        elif row.get("iserror") in ("1", "1.0"):
            findings.remark("Rows marked as errors, left out", row.get("row_id"))
        else:
            admission, kind = row.get("hadm_id"), row.get("description")
            yield (
                admission,
                Note(row.get("row_id"), row.values["text"], row.get("subject_id"), admission, row.place, kind),
            )


def _discharge(path: Path) -> Iterator[Keyed]:
    return (item if isinstance(item, NoteError) else (item.admission, item) for item in read_notes([path]))
