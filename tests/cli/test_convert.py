import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from spacy_icdchap.cli import app
from spacy_icdchap.data.corpus import read_corpus


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("ref,story,icd\n1,Quill has gout.,M10.9\n2,Anemia.,D64.9\n3,Quill again.,Quill\n")


def run(line):
    return CliRunner().invoke(app, line.split())


def test_a_bad_row_sets_the_exit_code_and_is_listed():
    result = run("convert a.csv -o out -s icd10cm --id-column ref --text-column story --findings found.json")
    assert result.exit_code == 1
    assert "a.csv, line 4 (id '3')" in result.stderr
    assert {note.id for note in read_corpus("out")} == {"1", "2"}
    assert [error["id"] for error in json.loads(Path("found.json").read_text())["errors"]] == ["3"]
    assert "Quill" not in result.output + Path("found.json").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("convert a.csv -o out --id-column ref --text-column story", "--system"),
        ("convert a.csv -o out -s icd10cm --id-column ref", "--text-column"),
        ("convert a.csv -o out -s icd10cm --text-column story", "--id-column"),
        ("convert a.csv -o out -s icd11 --id-column ref", "Unknown code system"),
        ("convert a.csv -o a.csv -s icd10cm --overwrite", "more than a corpus"),
        ("convert a.csv -o out -s icd10cm --id-column ref --text-column story --test 20", "shares"),
        ("corpus bundled out", "no bundled notes"),
        ("corpus bc5cdr out --folder .", "CDR_TrainingSet"),
    ],
)
def test_refusals(line, message):
    result = run(line)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not Path("out").exists()
