"""What an earlier release stored must open. Never rebuild these files: a new format gets a folder of its own."""

import shutil
from pathlib import Path

import pytest
import spacy

from spacy_icdchap.data.corpus import read_corpus
from spacy_icdchap.review.store import Store

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("format*")), ids=lambda path: path.name
)


def test_a_trained_pipeline_still_codes(folder):
    doc = spacy.load(folder / "pipeline")("No thrombocytopenia.\nDischarge Diagnosis:\nAcute blood loss anemia")
    assert [record["code"] for record in doc._.codes if record["assigned"]] == ["285.1"]
    assert doc._.chapter_band == "accept"


def test_a_corpus_still_reads(folder):
    (note,) = read_corpus(folder / "corpus/train")
    assert (note.id, note.text, note.system, note.codes) == ("1", "Iron deficiency anemia.", "icd9cm", ("280.9",))


def test_a_review_keeps_its_decisions(folder, tmp_path):
    with Store(Path(shutil.copy(folder / "review.sqlite", tmp_path))) as store:
        stored = store.get(1)
    assert (stored.sheet.codes, [decision.who for decision in stored.history]) == (["D64.9"], ["Ann"])
