import json
import multiprocessing
import os
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.language import Language

import spacy_icdchap
from spacy_icdchap import coding
from spacy_icdchap.coding import code_notes, select_codes
from spacy_icdchap.data.note import Note, NoteError, batch_notes

ANEMIA = "Discharge Diagnosis:\nIron deficiency anemia"


@Language.component("test_coding_trap")
def trap(doc):
    if "Smith" in doc.text:
        raise KeyError(doc.text)
    if "fatal" in doc.text:
        os._exit(1)
    return doc


@pytest.fixture(scope="module")
def trapped():
    nlp = spacy_icdchap.load()
    nlp.add_pipe("test_coding_trap")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1])  # Workers import this module for the component.
        yield nlp


def records(nlp, notes, **options):
    return [result.record for result in code_notes(nlp, notes, **options)]


def test_a_record_is_plain_data(nlp):
    (record,) = records(nlp, [Note("007", ANEMIA)])
    assert list(record) == ["id", "system", "codes", "chapters"]
    assert (record["id"], record["system"], record["codes"][0]["code"]) == ("007", "icd10cm", "D50.9")
    assert json.loads(json.dumps(record, allow_nan=False)) == record


def test_the_codes_listed():
    cases = [(0.9, True, None), (0.8, False, "rule"), (0.2, False, None), (0.19, False, None), (0.1, True, "rule")]
    codes = [{"score": score, "assigned": assigned, "rule": rule} for score, assigned, rule in cases]
    assert select_codes(codes) == codes[:3] + codes[4:]
    assert select_codes(codes, 4) == codes[:4]


@pytest.mark.parametrize("n_process", [1, 2])
def test_each_note_gives_one_record_in_order(trapped, monkeypatch, n_process):
    monkeypatch.setattr(coding, "BATCH_NOTES", 3)
    texts = [ANEMIA, "Mr Smith", "", "Smith " * trapped.max_length, ANEMIA]
    notes = [NoteError("unread", "bad row", "line 1"), *(Note(str(n), t, place="here") for n, t in enumerate(texts))]
    found = records(trapped, notes * 4, n_process=n_process)
    assert [record["id"] for record in found] == [note.id for note in notes] * 4
    for record, cause in zip(found, ["bad row", None, "KeyError", None, "limit", None] * 4, strict=True):
        assert cause in record["error"] and record["place"] and not record["codes"] if cause else "error" not in record
    assert found[1]["codes"] == found[-1]["codes"] != []
    assert "Smith" not in json.dumps(found)


def test_a_dead_worker_stops_the_run(trapped):
    with pytest.raises(ChildProcessError, match="killed"):
        records(trapped, [Note("1", "fatal")], n_process=2)


def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import pandas, spacy_icdchap\nspacy_icdchap.code_dataframe(pandas.DataFrame({'text': ['Gout']}), n_process=2)"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    last = [line for line in done.stderr.splitlines() if "Error: " in line][-1]
    assert done.returncode == 1
    assert last.startswith("ChildProcessError") and '__name__ == "__main__"' in last


@pytest.mark.parametrize("n_process", [1, 2])
def test_notes_are_read_as_they_are_needed(nlp, n_process):
    numbers = count()
    results = code_notes(nlp, (Note(str(n), "Well.") for n in numbers), n_process=n_process)
    assert len(list(islice(results, 3))) == 3
    results.close()
    assert next(numbers) <= 8 * coding.BATCH_NOTES
    assert not multiprocessing.active_children()


def test_new_words_are_forgotten_and_results_do_not_change(trapped, monkeypatch, archive):
    notes = [Note(note["id"], f"{note['text']} xq{n}z") for n, note in enumerate(archive[:40])]
    monkeypatch.setattr(coding, "KEPT_WORDS", 0)
    monkeypatch.setattr(coding, "BATCH_NOTES", 5)
    forgetful = records(trapped, notes)
    assert "xq7z" not in trapped.vocab.strings
    monkeypatch.undo()
    assert forgetful == records(trapped, notes)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.lists(st.tuples(st.text(max_size=20), st.sampled_from(["", ANEMIA, " pneumonia "])).map("".join), max_size=4))
def test_any_text_gives_a_record_whose_evidence_is_in_the_note(nlp, texts):
    for note, record, _ in code_notes(nlp, [Note("1", text) for text in texts]):
        spans = [span for entry in record["codes"] for span in entry["evidence"]]
        assert "error" not in record
        assert [note.text[span["start"] : span["end"]] for span in spans] == [span["text"] for span in spans]


def test_batches_are_bounded_by_characters():
    notes = [Note("1", "x" * size) for size in (6, 6, 1, 1, 1, 1)]
    assert [len(batch) for batch in batch_notes(notes, 3, 10)] == [2, 3, 1]


@pytest.mark.parametrize("option", ["top", "n_process"])
def test_bad_options_fail_at_once(nlp, option):
    with pytest.raises(ValueError, match=option):
        code_notes(nlp, [], **{option: 0})
