"""Finished notes as final codes, in any output format, or as a corpus to train on."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ..data.corpus import LabelledNote, split_patients, write_corpus
from ..data.encoders import Counts
from ..data.output import Output
from ..data.result import Provenance, Result
from .store import Store, StoredNote


def export_codes(store: Store, path: Path, format: str | None = None, overwrite: bool = False) -> Counts:
    """The counts' `errors` are notes that the format cannot hold, which its manifest lists."""
    finished = _finished(store)
    with store.reading() as connection:
        used = connection.execute(
            "SELECT DISTINCT name FROM pipelines WHERE key IN (SELECT pipeline FROM notes WHERE status = 'finished')"
        )
        provenance = Provenance(f"a coder, with {', '.join(name for (name,) in used)}", confirmed=True)
    with Output(path, provenance, format, overwrite=overwrite) as output:
        return output.write(map(final_result, finished))


def export_corpus(
    store: Store, path: Path, valid: float = 0.1, test: float = 0.1, overwrite: bool = False
) -> dict[str, int]:
    """Splits by patient, and returns the size of each split."""
    splits = split_patients((stored.note.patient or stored.note.id for stored in _finished(store)), valid, test)
    notes = map(_labelled, _finished(store))
    # A note that is finished between the two passes waits for the next export.
    pairs = ((splits[patient], note) for note in notes if (patient := note.patient or note.id) in splits)
    return write_corpus(path, pairs, overwrite)


def final_result(stored: StoredNote) -> Result:
    """A record like those of `icdchap code`, with the final codes alone. A code that the coder added has no score."""
    sheet, text, finish = stored.sheet, stored.note.text, stored.standing[-1]
    codes = [
        {
            "code": code,
            "description": sheet.description(code),
            "chapter": sheet.system.chapter_of(code),
            "score": sheet.candidates.get(code, {}).get("score"),
            "assigned": True,
            "principal": code == sheet.principal,
            "rule": sheet.candidates[code]["rule"] if code in sheet.suggested else None,
            "evidence": [{"start": start, "end": end, "text": text[start:end]} for start, end in sheet.evidence[code]],
        }
        for code in sheet.codes
    ]
    chapters = [
        {**chapter, "applies": chapter["number"] in sheet.chapters} for chapter in stored.suggestion["chapters"]
    ]
    record = {"id": stored.note.id, "system": sheet.system.name, "codes": codes, "chapters": chapters}
    return Result(stored.note, record | {"finished_by": finish.who, "finished_at": finish.at})


def _labelled(stored: StoredNote) -> LabelledNote:
    note, sheet = stored.note, stored.sheet
    evidence = {code: sheet.evidence[code] for code in sheet.codes if sheet.evidence[code]}
    return LabelledNote(note.id, note.text, note.patient, sheet.system.name, sheet.codes, sheet.principal, evidence)


def _finished(store: Store) -> Iterator[StoredNote]:
    notes = store.notes(finished=True)
    if (first := next(notes, None)) is None:
        raise ValueError("No note is finished yet, and only finished notes are exported")
    return chain([first], notes)
