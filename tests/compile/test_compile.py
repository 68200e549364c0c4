import subprocess
import sys

import pytest

from spacy_icdchap.compile.index import Index
from spacy_icdchap.compile.phrasing import bag, bags, is_residual, title_bags
from spacy_icdchap.compile.sources import RELEASES, find_sources
from spacy_icdchap.compile.terms import default_code
from spacy_icdchap.icd import get_system, storage

INDEX = """id,letter,level,title,see,see_also,note,code
1,A,0,Anemia,,,,D64.9
2,A,1,aplastic,,,,D61.9
3,A,2,"drug, drugs",,,,D61.1
4,A,1,specified NEC,,,,D64.89
5,B,0,Bloodlessness,"Anemia, aplastic",,,
"""
NEOPLASMS = """<table><letter><mainTerm><title>Neoplasm</title>
<term><title>prostate</title><cell col="2">C61</cell><cell col="5">D29.1</cell><cell col="4">-</cell></term>
</mainTerm></letter></table>"""


@pytest.mark.parametrize(
    ("wording", "same"),
    [
        ("Anemia, unspecified", "anemia"),
        ("Essential (primary) hypertension", "hypertension essential"),
        ("Gastritis without bleeding", "gastritis"),
        ("Pneumonia [lung fever], not elsewhere classified", "pneumonia"),
    ],
)
def test_a_bag_leaves_out_what_notes_do_not_say(wording, same):
    assert bag(wording) == bag(same) != frozenset()


def test_choices_give_a_bag_each():
    assert bags("abscess of bronchus or lung") == [bag("bronchus abscess"), bag("lung abscess")]
    assert title_bags("tongue, congenital") == [bag("congenital tongue")]
    assert is_residual("Other specified anemias") and not is_residual("Anemia, unspecified")


def test_the_index_gives_paths_cross_references_and_neoplasms(tmp_path):
    (tmp_path / "index.csv").write_text(INDEX)
    (tmp_path / "neoplasms.xml").write_text(NEOPLASMS)
    assert set(Index(tmp_path / "index.csv", tmp_path / "neoplasms.xml").terms()) == {
        (bag("anemia"), "D64.9", False, False),
        (bag("aplastic anemia"), "D61.9", False, False),
        (bag("drug aplastic anemia"), "D61.1", False, False),
        (bag("anemia"), "D64.89", True, False),
        (bag("bloodlessness"), "D61.9", False, True),
        (bag("drug bloodlessness"), "D61.1", False, True),
        (bag("malignant neoplasm of prostate"), "C61", False, False),
        (bag("benign neoplasm of prostate"), "D29.1", False, False),
    }


@pytest.mark.parametrize(("written", "code"), [("D50.9", "D50.9"), ("L03.11-", "L03.119"), ("S42.00-", "S42.009A")])
def test_an_incomplete_code_takes_its_unspecified_form(written, code):
    assert default_code(get_system("icd10cm"), written) == code


def test_a_missing_terminology_stops_the_build(tmp_path):
    done = subprocess.run([sys.executable, "-m", "spacy_icdchap.compile", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "ICD10CM_2025_Index.csv" in done.stderr and "ICD10inDO.tsv" in done.stderr


def test_every_terminology_is_found(data_dir):
    assert find_sources(data_dir).index.is_relative_to(data_dir)


def test_the_tables_name_their_release():
    assert {name: get_system(name).release for name in RELEASES} == RELEASES


def test_the_same_table_gives_the_same_bytes(monkeypatch, tmp_path):
    monkeypatch.setattr(storage, "TABLES", tmp_path)
    storage.write_table("one", {"a": [1], "b": "é"})
    storage.write_table("two", {"b": "é", "a": [1]})
    assert (tmp_path / "one.json.gz").read_bytes() == (tmp_path / "two.json.gz").read_bytes()
    assert storage.read_table("two") == {"a": [1], "b": "é"}
