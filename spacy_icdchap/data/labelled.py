"""Joins notes to their labels. The notes of one admission become one text, which waits on disk until it is used."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from .columns import Column, fold
from .corpus import LabelledNote, locate_quotes
from .files import STDIN, InputError
from .findings import Findings
from .labels import LabelOptions, Labels, join_key, read_labels
from .note import ENTERED_IN_ERROR, Note, NoteError
from .notes import ADMISSION_NAMES, PATIENT_NAMES, NoteOptions, note_columns, read_notes

LONGEST_NOTE = 1_000_000
DISCHARGE_SUMMARY = "dischargesummary"
_ADDENDA = ("addendum", "ad")

Keyed = tuple[str | None, Note] | NoteError


def read_labelled(
    notes: Sequence[Path | str],
    labels: Sequence[Path | str] = (),
    note_options: NoteOptions | None = None,
    label_options: LabelOptions | None = None,
    findings: Findings | None = None,
) -> Iterator[LabelledNote]:
    """The labelled notes of the user's files. With no `labels`, the codes are in the notes' own table."""
    findings = findings or Findings()
    table, keyed = open_inputs(notes, labels, note_options or NoteOptions(), label_options or LabelOptions(), findings)
    with tempfile.TemporaryFile() as spool:
        yield from Joined(keyed, table, spool, findings)


def open_inputs(
    notes: Sequence[Path | str],
    labels: Sequence[Path | str],
    note_options: NoteOptions,
    label_options: LabelOptions,
    findings: Findings,
) -> tuple[Labels, Iterator[Keyed]]:
    """Reads the labels, and opens the notes, each with the id under which its labels stand."""
    if STDIN in map(Path, notes):
        raise InputError("Labelled notes are read twice, so they cannot come from standard input. Name a file")
    if labels:
        table = read_labels(labels, label_options, findings)
        keyed = _keyed(notes, note_options, table.key_column)
    else:
        same_table = {name: getattr(note_options, name) for name in ("format", "encoding", "sheet")}
        table = read_labels(notes, replace(label_options, **same_table), findings, key=note_columns(note_options)[1])
        keyed = (item if isinstance(item, NoteError) else (item.id, item) for item in read_notes(notes, note_options))
    return table, map(_as_chosen, keyed) if note_options.categories else keyed


def _as_chosen(item: Keyed) -> Keyed:
    """A note of a category that the user chose is never passed over for a discharge summary."""
    if isinstance(item, NoteError) or fold(item[1].category or "") in _ADDENDA:
        return item
    return item[0], replace(item[1], category=None)


def _keyed(notes: Sequence[Path | str], options: NoteOptions, heading: str) -> Iterator[Keyed]:
    """Matches on the notes' column of the same name; else on their admission or patient, if the name is one's."""
    same_name = replace(options, admission_column=heading)
    try:
        has_column = any(isinstance(note, Note) and note.admission for note in islice(read_notes(notes, same_name), 50))
    except InputError:
        has_column = False
    by_admission, by_patient = (Column("", names).matches([heading]) for names in (ADMISSION_NAMES, PATIENT_NAMES))
    own_column = has_column and not (by_admission or by_patient)
    items = read_notes(notes, same_name if has_column else options)
    head = list(islice(items, 50))
    attribute = "admission" if has_column or by_admission else "patient" if by_patient else "id"
    if not has_column and not any(getattr(item, attribute, None) for item in head):
        attribute = "id"
    for item in chain(head, items):
        if isinstance(item, NoteError):
            yield item
        else:
            key = getattr(item, attribute)
            yield key, replace(item, admission=None) if own_column else item


class _Part(NamedTuple):
    """One note in the spool. Parts sort into reading order: reports before addenda, then by id."""

    addendum: bool
    order: list[str]
    start: int
    size: int
    digest: bytes


class Joined:
    """Spools the notes that have labels. `patients` then maps each id to its patient, and iterating gives the notes."""

    def __init__(self, notes: Iterable[Keyed], labels: Labels, spool: IO[bytes], findings: Findings) -> None:
        self._labels, self._spool, self._findings = labels, spool, findings
        self._parts: dict[str, list[_Part]] = {}
        self._blank: set[str] = set()
        self._summaries_only = False
        self._categorised: set[tuple[str, int]] = set()
        self._other_kinds: set[str] = set()
        self.patients: dict[str, str | None] = {}
        findings.system = labels.system
        unlabelled: dict[str, None] = {}
        reported = {error.place for error in findings.errors}
        for item in notes:
            if not isinstance(item, NoteError):
                key = item[0] and join_key(item[0])
                if key and key in labels.codings:
                    self._add(key, item[1])
                elif item[1].place not in reported:
                    unlabelled[key or item[1].id] = None
            elif item.message == ENTERED_IN_ERROR:
                findings.remark("Notes marked as entered in error, left out", item.id or item.place)
            elif item.place not in reported:
                findings.errors.append(item)
        self._finish(list(unlabelled))

    def _add(self, key: str, note: Note) -> None:
        category = fold(note.category or "")
        of_admission = key in (join_key(note.admission or ""), join_key(note.patient or "")) and note.admission
        if of_admission and category == DISCHARGE_SUMMARY:
            self._summaries_only = True
        other_kind = bool(of_admission and category and category not in (DISCHARGE_SUMMARY, *_ADDENDA))
        if other_kind:
            self._other_kinds.add(category[:40])
            if self._summaries_only:
                return
        if not note.text.strip():
            self._blank.add(key)
            return
        data = note.text.encode()
        order = [piece.zfill(20) for piece in re.split(r"(\d+)", note.id)]
        part = _Part(category in _ADDENDA, order, self._spool.tell(), len(data), blake2b(data, digest_size=8).digest())
        parts = self._parts.setdefault(key, [])
        if any(part.digest == other.digest for other in parts):
            return  # A table with a row a code repeats the text.
        patient = join_key(note.patient or self._labels.codings[key].patient or "") or None
        if parts and (not of_admission or self.patients[key] != patient):
            message = "another note has this id, so its codes may be that note's. Make the ids unique"
            self._findings.errors.append(
                NoteError(key, f"{message}, or choose with --id-column or --row-ids", note.place)
            )
            self._labels.codings[key].faulty = True
        if other_kind:
            self._categorised.add((key, part.start))
        self._spool.write(data)
        parts.append(part)
        self.patients[key] = patient

    def _finish(self, unlabelled: list[str]) -> None:
        labels, remark = self._labels, self._findings.remark
        unwanted = self._categorised if self._summaries_only else set()
        parts = {key: sorted(p for p in found if (key, p.start) not in unwanted) for key, found in self._parts.items()}
        missing = [key for key in labels.codings if not parts.get(key)]
        if len(missing) == len(labels.codings):
            examples = f"notes have {unlabelled[0]!r}, labels have {missing[0]!r}" if unlabelled else "no note was read"
            first_error = "".join(f". The first error: {error}" for error in self._findings.errors[:1])
            raise InputError(
                f"No note has labels ({examples}). Check --id-column, --label-id-column and --category{first_error}"
            )
        for key, found in parts.items():
            if sum(part.size + 2 for part in found) > LONGEST_NOTE and len(self._text(found)) > LONGEST_NOTE:
                self._findings.errors.append(NoteError(key, f"longer than {LONGEST_NOTE:,} characters", "the notes"))
                labels.codings[key].faulty = True
        self._parts = {key: found for key, found in parts.items() if found and not labels.codings[key].faulty}
        self.patients = {key: self.patients[key] for key in self._parts}
        if self._summaries_only:
            remark("Categories left out for discharge summaries (see --category)", *sorted(self._other_kinds))
        remark("Notes with no labels, left out", *(key for key in unlabelled if key not in labels.others))
        remark("Notes coded in the other system, left out", *(key for key in unlabelled if key in labels.others))
        remark("Labelled ids with no note, left out", *(key for key in missing if key not in self._blank))
        remark("Blank notes, left out", *(key for key in missing if key in self._blank))
        remark("Notes with an error, left out", *(key for key in parts if labels.codings[key].faulty))
        remark(
            "Notes with an empty code cell, kept as having no code",
            *(k for k in self._parts if not labels.codings[k].codes),
        )
        remark(
            "Notes with no patient id, each taken as a patient of its own",
            *(k for k, p in self.patients.items() if not p),
        )

    def _text(self, parts: list[_Part]) -> str:
        texts = []
        for part in parts:
            self._spool.seek(part.start)
            texts.append(self._spool.read(part.size).decode())
        return "\n\n".join(texts)

    def __iter__(self) -> Iterator[LabelledNote]:
        for key, parts in self._parts.items():
            coding, text = self._labels.codings[key], self._text(parts)
            evidence = locate_quotes(text, coding.quotes)
            yield LabelledNote(
                key, text, self.patients[key], self._labels.system, coding.codes, coding.principal, evidence
            )
