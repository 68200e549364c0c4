import csv
import json

import pandas
import pytest
from spacy.tokens import DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

from spacy_icdchap.cli import app
from spacy_icdchap.data.corpus import read_corpus
from spacy_icdchap.review.actions import Accept, Finish, Hold, Reject


@pytest.fixture
def export(store, add, decide, tmp_path):
    for number in range(1, 6):
        add(str(number), patient=f"p{number}")
    decide(Reject(code="I10"), Accept(code="M10.9", evidence=(60, 64)), Finish(), key=1)
    decide(Reject(code="I10"), key=2)
    decide(Hold(), key=3)
    decide(Finish(), Reject(code="I10"), key=4)

    def export(name, *options, exit_code=0):
        result = CliRunner().invoke(app, ["export", str(tmp_path / name), "--store", str(store.path), *options])
        assert result.exit_code == exit_code, result.output
        return result.output if exit_code else tmp_path / name

    return export


def test_json_lines_hold_the_final_codes_of_finished_notes_alone(export):
    (record,) = map(json.loads, export("codes.jsonl").read_text().splitlines())
    assert (record["id"], record["finished_by"]) == ("1", "Ann")
    codes = [(c["code"], c["principal"], c["score"], c["evidence"][0]["text"]) for c in record["codes"]]
    assert codes == [("D64.9", True, 0.9, "Anemia"), ("M10.9", False, None, "Gout")]
    assert [chapter["number"] for chapter in record["chapters"] if chapter["applies"]] == [3, 13]


def test_every_other_format(export):
    final = ["D64.9", "M10.9"]
    assert list(pandas.read_csv(export("codes.csv")).code) == final
    assert list(pandas.read_parquet(export("codes.parquet")).code) == final
    conditions = list(map(json.loads, export("codes.fhir.ndjson").read_text().splitlines()))
    assert [condition["code"]["coding"][0]["code"] for condition in conditions] == final
    assert {condition["verificationStatus"]["coding"][0]["code"] for condition in conditions} == {"confirmed"}
    assert list(pandas.read_csv(export("codes.omop.csv")).lexical_variant) == ["Anemia", "Gout"]
    (doc,) = DocBin().from_disk(next(export("codes.spacy").iterdir())).get_docs(Vocab())
    assert [entry["code"] for entry in doc.user_data["icdchap_result"]["codes"]] == final


def test_only_finished_notes_become_labels(export):
    (note,) = read_corpus(export("corpus", "--corpus") / "train")
    assert (note.id, note.patient, note.codes, note.principal) == ("1", "p1", ("D64.9", "M10.9"), "D64.9")
    assert note.evidence == {"D64.9": ((21, 27),), "M10.9": ((60, 64),)}


def test_an_id_is_no_formula_and_a_note_that_does_not_fit_is_reported(export, add, decide):
    add("=1+1")
    decide(Finish(), key=6)
    assert [row["id"] for row in csv.DictReader(export("codes.csv").read_text().splitlines())][-1] == "'=1+1"
    assert "could not hold 1 more" in export("codes.fhir.ndjson", exit_code=1)


def test_nothing_is_overwritten_unasked_and_the_review_file_never(export, store):
    export("codes.csv")
    assert "--overwrite" in export("codes.csv", exit_code=2)
    assert "review file itself" in export(store.path.name, "--overwrite", "--output-format", "csv", exit_code=2)


def test_an_export_of_nothing_is_refused(export, decide, tmp_path):
    decide(Reject(code="M10.9"), key=1)
    assert "No note is finished" in export("codes.csv", exit_code=2)
    assert not list(tmp_path.glob("codes*"))
