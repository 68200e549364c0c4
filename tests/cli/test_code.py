import json
import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from spacy.tokens import DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

from spacy_icdchap import loading
from spacy_icdchap.cli import app

ANEMIA = "Discharge Diagnosis:\nIron deficiency anemia"
COMMAND = [sys.executable, "-m", "spacy_icdchap", "code"]
LINES = [json.dumps({"id": n, "person_id": 1, "text": f"{ANEMIA}, day {n}"}).encode() + b"\n" for n in range(2_000)]


@pytest.fixture
def run(nlp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loading, "load", lambda _: nlp)
    (tmp_path / "note.txt").write_text(ANEMIA)
    (tmp_path / "notes.csv").write_text(f'id,text\n007,"{ANEMIA}"\n8,Smith,Smith\n9,\n')
    return lambda *arguments: CliRunner().invoke(app, ["code", *arguments])


def imported_by(*arguments, **options):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, **options
    )
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}, done.stdout


def test_help_imports_nothing_heavy():
    modules, text = imported_by("--help")
    assert b"Examples:" in text and not modules & {"spacy", "numpy", "pandas", "pyarrow"}


def test_one_note_from_standard_input_imports_no_table_library(tmp_path):
    modules, text = imported_by(input=ANEMIA.encode(), cwd=tmp_path)
    assert json.loads(text)["codes"][0]["code"] == "D50.9"
    assert "spacy" in modules and not modules & {"pandas", "pyarrow", "openpyxl"}


def test_a_bad_row_sets_the_exit_code_and_the_run_goes_on(run):
    result = run("note.txt", "notes.csv", "--top", "1")
    found = [(r["id"], len(r["codes"]), r.get("place")) for r in map(json.loads, result.stdout.splitlines())]
    assert found == [("note", 1, None), ("007", 1, None), ("8", 0, "notes.csv, line 4"), ("9", 0, None)]
    assert result.exit_code == 1 and "line 4" in result.stderr and "Smith" not in result.output


def test_csv_on_standard_output_is_as_in_a_file(run, tmp_path):
    run("notes.csv", "-o", "codes.csv")
    assert run("notes.csv", "--output-format", "csv").stdout_bytes == (tmp_path / "codes.csv").read_bytes()


def test_docbin_shards_hold_annotated_docs(run, nlp, tmp_path):
    assert run("note.txt", "-o", "codes.spacy").exit_code == 0
    (doc,) = DocBin().from_disk(tmp_path / "codes.spacy/000000.spacy").get_docs(Vocab())
    direct = nlp(ANEMIA)
    assert doc.cats == direct.cats and json.dumps(doc._.codes) == json.dumps(direct._.codes)
    assert [span.label_ for span in doc.spans["sections"]] == [span.label_ for span in direct.spans["sections"]]


def test_an_output_inside_the_input_folder_is_not_input(run, tmp_path):
    (tmp_path / "notes.csv").unlink()
    for _ in range(2):
        assert run(".", "-o", "codes.jsonl", "--overwrite").exit_code == 0
        assert len((tmp_path / "codes.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "no such file"),
        ("note.txt -o notes.csv", "--overwrite"),
        ("notes.csv -o notes.csv --overwrite", "also an input"),
        ("note.txt -o codes.xls", "--output-format"),
        ("note.txt -o absent/codes.csv", "no such folder"),
        ("note.txt --output-format fhir", "needs --output"),
        ("note.txt --resume", "needs --output"),
        ("notes.csv --text-column words -o codes.csv", "no column is named 'words'"),
        ("note.txt --top 0", "--top"),
    ],
)
def test_a_refusal_exits_with_2_and_changes_nothing(run, tmp_path, arguments, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(*arguments.split())
    assert result.exit_code == 2 and cause in result.stderr and not result.stdout
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_crash_exits_with_2_and_quotes_nothing(run, monkeypatch):
    text = "Smith"
    monkeypatch.setattr(loading, "load", lambda _: {}[text])
    result = run("note.txt")
    assert result.exit_code == 2 and "KeyError" in result.stderr and text not in result.stderr


def notes_written(path):
    checkpoint = path.with_name(f"{path.name}.partial") / "checkpoint.json"
    return json.loads(checkpoint.read_bytes())["counts"]["notes"] if checkpoint.exists() else -1


def test_kills_and_a_full_disk_then_resume_give_the_same_file(run, tmp_path):
    """The notes come through a pipe that stays open, so a run cannot finish before it is killed."""
    (tmp_path / "many.jsonl").write_bytes(b"".join(LINES))
    assert run("many.jsonl", "-o", "whole.omop.csv").exit_code == 0
    path, whole = tmp_path / "broken.omop.csv", (tmp_path / "whole.omop.csv").read_bytes()
    command = [*COMMAND, "-o", path, "--resume"]
    for sent, written, n_process in [(300, 200, "1"), (1_600, 400, "2")]:
        with subprocess.Popen([*command, "--n-process", n_process], stdin=-1, stdout=-1) as process:
            os.write(process.stdin.fileno(), b"".join(LINES[:sent]))
            while notes_written(path) < written:
                assert process.poll() is None
                time.sleep(0.02)
            process.send_signal(signal.SIGKILL)
            process.communicate(timeout=20)  # The pipe closes only when the workers have gone too.
        assert not path.exists()

    def limit_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) - 100,) * 2)

    full = subprocess.run([*command, "many.jsonl"], preexec_fn=limit_disk, capture_output=True)
    assert full.returncode == 2 and b"Make room" in full.stderr and not path.exists()
    assert "--top was None" in run("many.jsonl", "-o", str(path), "--resume", "--top", "1").stderr
    assert run("many.jsonl", "-o", str(path), "--resume").exit_code == 0
    assert path.read_bytes() == whole
    assert len((tmp_path / "broken.omop.csv.manifest.csv").read_bytes().splitlines()) == len(LINES) + 1
