"""Converts notes and labels to a corpus."""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from ..icd import PROCEDURE_PREFIX, get_system
from .corpus import LabelledNote, check_output, split_patients, write_corpus
from .drafts import scratch_near
from .files import InputError
from .findings import Findings
from .label_choice import by_prefix, read_label_list, relabel
from .labelled import Joined, Keyed, open_inputs
from .labels import LabelOptions, Labels, read_labels
from .notes import NoteOptions
from .split_files import read_splits


@dataclass(frozen=True)
class CorpusOptions:
    """`valid` and `test` are shares of the patients; `splits` names files that replace them.

    `procedures` names more label files. `prefixes`, `label_list` and `top` narrow the labels, in that order.
    """

    valid: float = 0.1
    test: float = 0.1
    seed: int = 0
    splits: Sequence[Path | str] = ()
    procedures: Sequence[Path | str] = ()
    prefixes: Sequence[str] = ()
    label_list: Path | str | None = None
    top: int | None = None
    overwrite: bool = False
    progress: bool = False


def convert(
    notes: Sequence[Path | str],
    output: Path | str,
    labels: Sequence[Path | str] = (),
    note_options: NoteOptions | None = None,
    label_options: LabelOptions | None = None,
    options: CorpusOptions | None = None,
) -> Findings:
    """With no `labels`, the codes are in the notes' own table. A note with a bad row is left out and reported."""
    options, label_options, findings = options or CorpusOptions(), label_options or LabelOptions(), Findings()
    check_output(Path(output), options.overwrite)
    table, keyed = open_inputs(notes, labels, note_options or NoteOptions(), label_options, findings)
    return convert_keyed(keyed, table, Path(output), label_options, options, findings)


def convert_keyed(
    notes: Iterable[Keyed],
    labels: Labels,
    output: Path,
    label_options: LabelOptions,
    options: CorpusOptions,
    findings: Findings,
) -> Findings:
    """Every small file is read, and every option checked, before the long pass over the notes."""
    if options.procedures:
        _add_procedures(labels, options.procedures, label_options, findings)
    published = read_splits(options.splits)
    split_patients((), options.valid, options.test)
    labels_of = _choose_labels(labels, options, findings)
    with scratch_near(output) as scratch, tempfile.TemporaryFile(dir=scratch) as spool:
        joined = Joined(_shown(notes, "Reading", options), labels, spool, findings)
        splits = _published(joined, published, findings) if options.splits else _by_patient(joined, options)
        if options.top is not None:
            training = (labels.codings[key].codes for key, split in splits.items() if split == "train")
            labels_of = _keep_commonest(labels_of, training, options.top)
        kept = (relabel(note, labels_of.__getitem__) for note in joined if note.id in splits)
        pairs = ((splits[note.id], note) for note in _shown(kept, "Writing", options, len(splits)))
        return save(pairs, output, options.overwrite, findings)


def save(pairs: Iterable[tuple[str, LabelledNote]], output: Path, overwrite: bool, findings: Findings) -> Findings:
    """Writes the corpus, and counts its labels."""

    def counted() -> Iterator[tuple[str, LabelledNote]]:
        for split, note in pairs:
            findings.system = note.system
            findings.codes.update(note.codes)
            yield split, note

    findings.counts = write_corpus(output, counted(), overwrite)
    system = get_system(findings.system)
    for code, count in findings.codes.items():
        if not (code.startswith(PROCEDURE_PREFIX) or system.is_billable(code)):
            findings.unknown_codes[code] = count
    return findings


def _shown(items: Iterable, title: str, options: CorpusOptions, total: int | None = None) -> Iterable:
    wait = 1 if sys.stderr.isatty() else 30
    return tqdm(
        items,
        title,
        total,
        leave=False,
        unit=" notes",
        delay=wait,
        mininterval=wait,
        maxinterval=wait,
        disable=not options.progress,
    )


def _add_procedures(labels: Labels, paths: Sequence[Path | str], options: LabelOptions, findings: Findings) -> None:
    same_ids = LabelOptions(encoding=options.encoding, system=labels.system, id_column=labels.key_column or None)
    procedures = read_labels(paths, replace(same_ids, codes_as_typed=True), findings, procedures=True)
    for key, found in procedures.codings.items():
        if coding := labels.codings.get(key):
            coding.codes += found.codes
            coding.faulty |= found.faulty
    findings.remark("Ids with procedures and no diagnoses", *(k for k in procedures.codings if k not in labels.codings))


def _choose_labels(labels: Labels, options: CorpusOptions, findings: Findings) -> dict[str, list[str]]:
    """The labels that each code gives."""
    present = {code for coding in labels.codings.values() for code in coding.codes}
    labels_of = {code: [code] for code in present}
    if options.prefixes:
        labels_of = {code: [] for code in present} | by_prefix(options.prefixes, labels.system, present)
    if options.label_list is not None:
        found = {label for each in labels_of.values() for label in each}
        listed = read_label_list(Path(options.label_list), labels.system, found)
        findings.remark("Listed labels that no note has", *sorted(listed - found))
        labels_of = _keep(labels_of, listed)
    return labels_of


def _keep(labels_of: dict[str, list[str]], kept: set[str]) -> dict[str, list[str]]:
    return {code: [label for label in each if label in kept] for code, each in labels_of.items()}


def _keep_commonest(labels_of: dict[str, list[str]], training: Iterable[list[str]], top: int) -> dict[str, list[str]]:
    counts = Counter(label for codes in training for label in {label for code in codes for label in labels_of[code]})
    return _keep(labels_of, set(sorted(counts, key=lambda label: (-counts[label], label))[:top]))


def _by_patient(joined: Joined, options: CorpusOptions) -> dict[str, str]:
    owners = {key: patient or key for key, patient in joined.patients.items()}
    splits = split_patients(owners.values(), options.valid, options.test, options.seed)
    return {key: splits[owner] for key, owner in owners.items()}


def _published(joined: Joined, published: dict[str, str], findings: Findings) -> dict[str, str]:
    splits = {key: published[key] for key in joined.patients if key in published}
    if not splits:
        raise InputError("The split files name none of the labelled notes. Their ids must be those of the labels")
    findings.remark("Notes in no split file, left out", *(key for key in joined.patients if key not in splits))
    findings.remark("Ids in the split files with no labelled note", *(key for key in published if key not in splits))
    places = Counter(patient for patient, _ in {(joined.patients[key], split) for key, split in splits.items()})
    findings.remark("Patients in more than one split", *sorted(p for p, count in places.items() if p and count > 1))
    return splits
