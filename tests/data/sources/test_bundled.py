from pathlib import Path

import pytest
import srsly

from spacy_icdchap.data.conversion import CorpusOptions
from spacy_icdchap.data.corpus import read_corpus
from spacy_icdchap.data.sources.bundled import read_bundled
from spacy_icdchap.data.sources.named import build_corpus
from spacy_icdchap.icd import SYSTEMS, get_system

ROOT = Path(__file__).parents[3]
NOTES = [note for file in sorted(ROOT.glob("assets/notes/*.jsonl")) for note in srsly.read_jsonl(file)]
TUNING = list(srsly.read_jsonl(ROOT / "assets/tuning/labels.jsonl"))


def test_there_are_300_distinct_coded_notes():
    assert len({note["id"] for note in NOTES}) == len({note["text"] for note in NOTES}) == len(NOTES)
    assert sum(bool(note["icd10cm"] and note["icd9cm"]) for note in NOTES) >= 300


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_code_is_billable_and_every_quote_is_in_its_note(name):
    labels = [(note, label) for note in NOTES for label in note[name]]
    codes = [(note["id"], label["code"]) for note, label in labels]
    codes += [(note["id"], code) for note in TUNING for code in note[name]]
    assert [pair for pair in codes if not get_system(name).is_billable(pair[1])] == []
    assert [n["id"] for n, label in labels if not label["evidence"].strip() or label["evidence"] not in n["text"]] == []


def test_evidence_and_the_principal_diagnosis_are_carried_over():
    for note, source in zip(read_bundled("icd9cm", ROOT / "assets/notes"), NOTES, strict=True):
        quotes = {(code, note.text[start:end]) for code, spans in note.evidence.items() for start, end in spans}
        assert quotes == {(label["code"], label["evidence"]) for label in source["icd9cm"]}
        assert note.principal == next((label["code"] for label in source["icd9cm"]), None)


def test_a_corpus_with_no_test_split(tmp_path):
    build_corpus("bundled", tmp_path, folder=ROOT / "assets/notes", options=CorpusOptions(test=0))
    train, valid = ([note.patient for note in read_corpus(tmp_path / split)] for split in ("train", "valid"))
    assert len(train) + len(valid) == len(NOTES)
    assert set(train).isdisjoint(valid)
