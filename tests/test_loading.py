import subprocess
import sys

import pytest
import spacy

import spacy_icdchap
from spacy_icdchap.loading import SHIPPED, chapters_of, locate, system_of


def test_the_shipped_pipelines_cover_every_chapter(nlp, nlp9):
    assert [(system_of(each).name, len(chapters_of(each))) for each in (nlp, nlp9)] == [("icd10cm", 22), ("icd9cm", 19)]
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) <= 15e6


def test_a_path_loads_with_spacys_options():
    assert locate(str(SHIPPED / "icd9cm")) == locate("icd9cm")
    assert "coding_rules" not in spacy_icdchap.load(SHIPPED / "icd9cm", exclude=["coding_rules"]).pipe_names


@pytest.mark.parametrize("name", ["icd11", "numpy", "no/such/folder", ""])
def test_an_unknown_name_says_what_can_be_loaded(name):
    with pytest.raises(OSError, match="icd10cm, icd9cm"):
        spacy_icdchap.load(name)


def test_a_pipeline_that_codes_nothing_has_no_system():
    with pytest.raises(ValueError, match="no component that assigns"):
        system_of(spacy.blank("en"))


def test_importing_the_package_loads_no_library():
    script = "import sys, spacy_icdchap; print({'spacy', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"
