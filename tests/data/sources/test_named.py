import json
from pathlib import Path

import pytest

from spacy_icdchap.data.corpus import read_corpus
from spacy_icdchap.data.sources.named import build_corpus


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bundled", {}, "no bundled notes"),
        ("tuning", {}, "ICDCHAP_DATA"),
        ("samples", {"folder": Path()}, "holds no discharge_summaries.jsonl"),
        ("samples", {"system": "icd9cm"}, "--map"),
        ("codiesp", {"folder": Path("absent")}, "does not hold CodiEsp"),
        ("mimic3", {}, "--folder"),
        ("mimic3", {"folder": Path()}, "holds no NOTEEVENTS.csv"),
        ("mimic3", {"folder": Path(), "system": "icd10cm"}, "labelled in ICD-9-CM"),
        ("mimic4", {"folder": Path()}, "--system"),
        ("bundled", {"limit": 5}, "codiesp only"),
        ("mimic", {}, "Unknown source"),
    ],
)
def test_a_source_that_is_missing_or_misused_stops(tmp_path, monkeypatch, name, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ICDCHAP_DATA", raising=False)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        build_corpus(name, Path("out"), **options)
    assert list(tmp_path.iterdir()) == []


def test_mapping_carries_the_principal_diagnosis_and_evidence(tmp_path):
    (tmp_path / "discharge_summaries.jsonl").write_text(json.dumps({"id": "1", "text": "Iron deficiency anemia."}))
    (tmp_path / "discharge_codes.tsv").write_text("note_id\tcode\tprincipal\tevidence\n1\tD50.9\t1\tanemia\n")
    build_corpus("samples", tmp_path / "out", "icd9cm", tmp_path, map_codes=True)
    (note,) = read_corpus(tmp_path / "out/test")
    assert (note.system, note.codes, note.principal) == ("icd9cm", ("280.9",), "280.9")
    assert note.evidence == {"280.9": ((16, 22),)}


def test_the_outside_notes(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3])
    samples, tuning = (build_corpus(n, tmp_path / n, folder=data_dir / "mtsamples") for n in ("samples", "tuning"))
    assert (samples.counts, samples.codes.total()) == ({"train": 0, "valid": 0, "test": 53}, 286)
    assert sum(tuning.counts.values()) == tuning.counts["test"] >= 100
