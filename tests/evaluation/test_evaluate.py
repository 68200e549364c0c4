"""`evaluate` and its command, on the shipped pipelines."""

import json
import re

import pytest
from typer.testing import CliRunner

from spacy_icdchap.cli import app
from spacy_icdchap.data.corpus import LabelledNote, write_corpus
from spacy_icdchap.evaluation import evaluate

ANEMIA = "Mr. Zebulon Quixley has hypertension.\n\nDischarge Diagnosis:\nAcute blood loss anemia"
HYPERTENSION = "Discharge Diagnosis:\nEssential hypertension"
NOTES = [
    LabelledNote(f"record-7730{at}", text, f"person-5518{at}", "icd10cm", codes, codes[0])
    for at, (text, codes) in enumerate([(ANEMIA, ["D62", "I10"]), (HYPERTENSION, ["I10"])] * 10)
]


@pytest.fixture
def run(nlp, monkeypatch, tmp_path):
    monkeypatch.setattr("spacy_icdchap.loading.load", lambda name: nlp)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, ["evaluate", *line.split()])


def figures(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_the_report_stands_alone_and_holds_nothing_of_the_notes(nlp, tmp_path):
    results = evaluate(nlp, iter(NOTES), tmp_path)
    blood = results["each_chapter"][2]
    assert blood["by_codes"]["f1"]["value"] == blood["sum"]["average_precision"]["value"] == 1
    assert blood["sum"]["entities"][0]["name"] == nlp.get_pipe("chapter_entity_scorer").entity_weights(3)[0]["name"]
    assert results["principal"]["first_listed"]["value"] == 1
    assert figures(tmp_path) == results
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 23 and "faulty thresholds" in page
    assert not re.search(r"<script|<link|<img|href=|src=|url\(", page)
    assert not re.search("zebulon|quixley|record-7730|person-5518", page + json.dumps(results), re.IGNORECASE)


def test_an_icd9_pipeline_is_scored_on_icd10_labels(nlp9):
    results = evaluate(nlp9, NOTES)
    assert results["labels"]["system"] == "icd10cm"
    assert {row["code"]: row["hit"] for row in results["each_code"]}["285.1"] == 10


def test_disabling_lasts_for_the_run_alone(nlp):
    before = list(nlp.pipe_names)
    assert evaluate(nlp, NOTES[:2], disable=["coding_rules"])["pipeline"]["disabled"] == ["coding_rules"]
    with pytest.raises(ValueError, match="Cannot disable rules: the pipeline has section_extractor"):
        evaluate(nlp, NOTES, disable=["rules"])
    assert nlp.pipe_names == before


def test_a_note_that_cannot_be_coded_counts_as_missed(nlp):
    errors = []
    long = LabelledNote("long", "a" * (nlp.max_length + 1), None, "icd10cm", ["I10"])
    results = evaluate(nlp, [long, NOTES[1]], on_error=errors.append)
    assert (results["failed_notes"], results["codes"]["recall"]["value"]) == (1, 0.5)
    assert [error.id for error in errors] == ["long"]


def test_the_command_scores_a_corpus_on_its_test_split(run, tmp_path):
    write_corpus("mine", [("train" if at < 14 else "test", note) for at, note in enumerate(NOTES)])
    done = run("--ignore Z79 V w X Y mine --trained-on mine --disable coding_rules -o out")
    assert done.exit_code == 0 and "Micro-F1" in done.stdout
    results = figures(tmp_path / "out")
    assert (results["notes"], results["labels"]["ignored"]) == (6, ["Z79", "V", "W", "X", "Y"])
    assert [group["labelled"] for group in results["by_frequency"].values()] == [0, 3, 6]
    assert "exists" in run("mine -o out").stderr
    assert run("mine/train -o out --overwrite").exit_code == 0 and figures(tmp_path / "out")["notes"] == 14


def test_the_command_scores_a_table_and_reports_its_bad_rows(run, tmp_path):
    (tmp_path / "coded.csv").write_text(f'id,text,codes\n1,"{ANEMIA}",d62;I10\n2,"{HYPERTENSION}",??\n')
    (tmp_path / "list.txt").write_text("D62\n")
    done = run("coded.csv --system icd10cm --label-list list.txt -o out")
    assert done.exit_code == 1 and "coded.csv" in done.stderr
    assert [(row["code"], row["hit"]) for row in figures(tmp_path / "out")["each_code"]] == [("D62", 1)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mine", "has no test split"),
        ("mine/train --labels file", "holds its own labels"),
        ("mine/train -o file/out", "is not a folder"),
        ("absent --system icd10cm", "absent"),
    ],
)
def test_the_command_stops_with_the_cause(run, tmp_path, line, message):
    write_corpus("mine", [("train", NOTES[0])])
    (tmp_path / "file").touch()
    done = run(line)
    assert done.exit_code == 2 and message in done.stderr
