import runpy
from pathlib import Path

import pytest

from spacy_icdchap.data.corpus import SPLITS, LabelledNote, write_corpus

CASES = [("Cough and essential hypertension.", ["I10"]), ("Cough and iron deficiency anemia.", ["D50.9"])]


@pytest.fixture(scope="module")
def measure():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "baselines.py"))["measure"]


@pytest.fixture
def corpus(tmp_path):
    notes = [LabelledNote(str(at), text, None, "icd10cm", codes) for at, (text, codes) in enumerate(CASES * 8)]
    write_corpus(tmp_path / "corpus", [(split, note) for split in SPLITS for note in notes])
    return tmp_path / "corpus"


def test_textcat_learns_the_training_codes(measure, corpus):
    assert measure("textcat", corpus, epochs=20)["codes"]["map"]["value"] == 1


def test_the_dictionary_learns_to_leave_out_a_match_that_is_never_coded(measure, corpus):
    pytest.importorskip("iamsystem")
    codes = measure("dictionary", corpus)["codes"]
    assert (codes["assigned"], codes["hit"], codes["labelled"]) == (16, 16, 16)
