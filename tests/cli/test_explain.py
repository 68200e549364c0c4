import pytest
from typer.testing import CliRunner

from spacy_icdchap import loading
from spacy_icdchap.cli import app


@pytest.fixture
def run(nlp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loading, "load", lambda _: nlp)
    rows = '007,"Discharge Diagnosis:\nIron deficiency anemia"\n8,a\n8,b\n9,a,b\n'
    (tmp_path / "notes.csv").write_text(f"id,text\n{rows}")
    return lambda arguments: CliRunner().invoke(app, ["explain", "notes.csv", *arguments.split()])


def test_text_and_html(run, tmp_path):
    text = run("--id 007").stdout
    assert "Note 007, ICD-10-CM" in text and "| D50.9}" in text and "\x1b" not in text
    assert run("--id 007 -o note.html").exit_code == 0
    assert (tmp_path / "note.html").read_text().strip() == run("--id 007 --html").stdout.strip()
    assert "--overwrite" in run("--id 007 -o note.html").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--id 007"),
        ("--id 7", "no note with the id '7'"),
        ("--id 8", "line 4 and at notes.csv, line 5"),
        ("--id 9", "3 cells"),
        ("--id 007 -o notes.csv --overwrite", "also the input"),
    ],
)
def test_refusals(run, arguments, cause):
    result = run(arguments)
    assert result.exit_code == 2 and cause in result.stderr
