import csv
import errno
import gzip
import io
import json
import os
import re
from itertools import count, islice

import pytest
from fhir.resources.R4B.condition import Condition
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import read_table
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_icdchap.data import output as output_module
from spacy_icdchap.data.encoders import Encoder, output_format
from spacy_icdchap.data.note import Note, NoteError
from spacy_icdchap.data.output import Output, manifest_path, partial_path
from spacy_icdchap.data.result import Provenance, Result, error_result
from spacy_icdchap.data.result_rows import COLUMNS, csv_bytes

FIRST = Provenance("en_test 1.0", "2024-01-02")
NAMES = ["a.jsonl", "a.jsonl.gz", "a.csv", "a.parquet", "a.spacy", "a.fhir.ndjson", "a.omop.csv"]


def coded(note):
    """D64.9 with the whole text as evidence, and a code that is not assigned. An empty note has neither."""
    if isinstance(note, NoteError):
        return error_result(note, "icd10cm")
    entry = {"code": "D64.9", "description": "Anemia, unspecified", "chapter": 3, "score": 0.9, "rule": None}
    entry |= {"assigned": True, "principal": True, "evidence": [{"start": 0, "end": len(note.text), "text": note.text}]}
    other = entry | {"code": "R53.1", "score": 0.3, "assigned": False, "principal": False, "evidence": []}
    codes = [entry, other] if note.text else []
    return Result(note, {"id": note.id, "system": "icd10cm", "codes": codes, "chapters": []})


NOTES = [
    Note("007", "anemia", "p1", "e1", "line 2"),
    Note("8", "", "p1", place="line 3"),
    NoteError("9", "the text is null", "line 4"),
    Note("x 1", "=anemia", None, place="line 5"),
    Note("11", "low\nblood", "MRN 12/3", place="line 6"),
]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(output_module, "CHUNK_NOTES", 2)


def write(path, notes=NOTES, provenance=FIRST, **options):
    with Output(path, provenance, **options) as output:
        return output.write(map(coded, output.remaining(notes)))


def break_off(path, after=3, **options):
    def notes():
        yield from islice(NOTES, after)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(path, notes(), **options)


def rows(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def files(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_json_lines(tmp_path):
    counts = write(tmp_path / "a.jsonl.gz")
    lines = gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes()).splitlines()
    assert [json.loads(line) for line in lines] == [coded(note).record for note in NOTES]
    assert (counts.notes, counts.errors) == (5, 1)
    assert list(files(tmp_path)) == ["a.jsonl.gz"]


def test_tables_keep_a_row_for_every_note(tmp_path):
    write(tmp_path / "a.csv")
    write(tmp_path / "a.parquet")
    for table in (rows(tmp_path / "a.csv"), read_table(tmp_path / "a.parquet").to_pylist()):
        assert list(table[0]) == list(COLUMNS)
        found = [(row["id"], row["code"]) for row in table]
        assert found[:4] == [("007", "D64.9"), ("007", "R53.1"), ("8", ""), ("9", "")] and len(found) == 8
        assert not table[2]["error"] and table[3]["error"] == "line 4: the text is null"
    assert rows(tmp_path / "a.csv")[4]["evidence"] == "'=anemia"


def test_docbin_shards(tmp_path):
    write(tmp_path / "a.spacy")
    shards = sorted((tmp_path / "a.spacy").iterdir())
    docs = [doc for shard in shards for doc in DocBin().from_disk(shard).get_docs(Vocab())]
    assert len(shards) == 3
    assert [doc.text for doc in docs] == ["anemia", "", "", "=anemia", "low\nblood"]
    assert [doc.user_data["icdchap_result"]["id"] for doc in docs] == [note.id for note in NOTES]


def test_fhir_conditions_are_valid_and_unconfirmed(tmp_path):
    path = tmp_path / "Condition.ndjson"
    assert write(path).errors == 2
    first, second = (Condition.model_validate_json(line) for line in path.read_text().splitlines())
    assert (first.subject.reference, first.encounter.reference) == ("Patient/p1", "Encounter/e1")
    assert (first.code.coding[0].system, first.code.coding[0].code) == ("http://hl7.org/fhir/sid/icd-10-cm", "D64.9")
    assert first.verificationStatus.coding[0].code == "unconfirmed"
    assert first.evidence[0].detail[0].reference == "DocumentReference/007"
    assert second.subject.identifier.value == "MRN 12/3" and second.id != first.id
    manifest = rows(manifest_path(path))
    assert [row["status"] for row in manifest] == ["coded", "no codes", "error", "error", "coded"]
    assert "--patient-column" in manifest[3]["error"]


def test_reviewed_conditions_are_confirmed():
    body, _ = Encoder("fhir", Provenance("review", confirmed=True)).encode([coded(NOTES[0])])
    assert Condition.model_validate_json(body).verificationStatus.coding[0].code == "confirmed"


def test_omop_rows(tmp_path):
    path = tmp_path / "NOTE_NLP.csv"
    write(path, [*NOTES, Note("12", "=a;-b " * 100)])
    table = rows(path)
    assert [(row["note_nlp_id"], row["note_id"]) for row in table] == [("1", "007"), ("2", "11"), ("3", "12")]
    assert (table[0]["lexical_variant"], table[0]["offset"], table[0]["nlp_date"]) == ("anemia", "0", "2024-01-02")
    assert table[0]["term_modifiers"].startswith("vocabulary_id=ICD10CM;concept_code=D64.9;")
    assert max(len(table[2][name]) for name in ("snippet", "lexical_variant")) <= 250
    assert "integer" in rows(manifest_path(path))[3]["error"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text('=+-@a1;\t\r\n ",', max_size=8))
def test_no_cell_is_a_formula(text):
    ((cell, _),) = csv.reader(io.StringIO(csv_bytes([(text, "x")]).decode(), newline=""))
    assert cell.replace("'", "") == text
    for part in re.split("[;\t\r\n]", cell):
        assert not part.lstrip().startswith(tuple("=+-@")) or re.fullmatch("-1+", cell)


@pytest.mark.parametrize("name", NAMES)
def test_no_notes_give_an_empty_output(tmp_path, name):
    assert write(tmp_path / name, []).notes == 0
    assert (tmp_path / name).exists() and not partial_path(tmp_path / name).exists()


@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_at_any_step_then_resume_gives_the_same_bytes(tmp_path, monkeypatch, name):
    (tmp_path / "whole").mkdir()
    write(tmp_path / "whole" / name)
    for step in count(1):
        calls = count()

        def failing(real, calls=calls, step=step):
            def call(*args):
                if next(calls) == step + 1:  # The first two calls store the run's date.
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*args)

            return call

        path = tmp_path / str(step) / name
        path.parent.mkdir()
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", failing(lambda _: None))
            patch.setattr(os, "replace", failing(os.replace))
            try:
                write(path)
                break
            except OSError as error:
                assert "--resume" in error.strerror
        assert not path.exists()
        assert write(path, provenance=Provenance(FIRST.pipeline, "2030-01-01"), resume=True).notes == 5
        assert files(path.parent) == files(tmp_path / "whole")
    assert step > 9


@pytest.mark.parametrize("name", NAMES)
def test_an_output_is_replaced_only_when_asked_and_only_at_the_end(tmp_path, name):
    path = tmp_path / name
    write(path, NOTES[:1])
    before = files(tmp_path)
    for options in ({}, {"resume": True}):
        with pytest.raises(ValueError, match="--overwrite"):
            write(path, **options)
    assert files(tmp_path) == before
    break_off(path, overwrite=True)
    assert before.items() <= files(tmp_path).items()
    assert write(path, resume=True).notes == 5
    assert not before.items() <= files(tmp_path).items()


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "a.spacy").mkdir()
    (tmp_path / "a.spacy/train.spacy").touch()
    with pytest.raises(ValueError, match="not an earlier output"):
        write(tmp_path / "a.spacy", overwrite=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"resume": False}, "unfinished run of 2 notes"),
        ({"notes": NOTES[::-1]}, "input has changed"),
        ({"notes": NOTES[:1]}, "input has changed"),
        ({"provenance": Provenance("en_test 2.0")}, "pipeline was"),
        ({"settings": {"top": 3}}, "top was"),
    ],
)
def test_a_different_run_is_refused_and_loses_nothing(tmp_path, options, cause):
    break_off(tmp_path / "a.csv")
    with pytest.raises(ValueError, match=cause):
        write(tmp_path / "a.csv", **{"resume": True} | options)
    assert write(tmp_path / "a.csv", resume=True).notes == 5


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [("checkpoint.json", '{"format": 2}', "newer"), ("checkpoint.json", "{", "damaged"), ("body", "", "cut short")],
)
def test_unusable_partial_output_is_refused(tmp_path, file, content, cause):
    break_off(tmp_path / "a.csv")
    (tmp_path / "a.csv.partial" / file).write_text(content)
    with pytest.raises(ValueError, match=cause):
        write(tmp_path / "a.csv", resume=True)
    assert write(tmp_path / "a.csv", overwrite=True).notes == 5


def test_two_runs_cannot_share_an_output(tmp_path):
    with Output(tmp_path / "a.csv", FIRST), pytest.raises(ValueError, match="another run"):
        write(tmp_path / "a.csv", overwrite=True)


@pytest.mark.parametrize(("name", "cause"), [("a.xlsx", "--output-format"), ("a.parquet.gz", "compressed already")])
def test_names_that_choose_no_format(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        output_format(tmp_path / name)
