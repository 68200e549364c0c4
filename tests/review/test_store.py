import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

from spacy_icdchap.review.actions import Accept, Finish, Principal, Refused, Reject, Undo
from spacy_icdchap.review.database import StorageError
from spacy_icdchap.review.store import Conflict, Pipeline, Store


def test_only_the_owner_can_read_the_file_and_its_log(store, add):
    add()
    assert [file.stat().st_mode & 0o777 for file in store.files] == [0o600] * 3


def test_a_copy_that_others_can_read_is_closed_to_them(store, add):
    add()
    store.path.chmod(0o644)
    Store(store.path).close()
    assert store.path.stat().st_mode & 0o777 == 0o600


def test_a_newer_schema_is_refused(store):
    with store.writing() as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="schema version 99.*Upgrade"):
        Store(store.path)


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, database = tmp_path / "notes.csv", tmp_path / "other.db"
    text.write_text("id,text\n1,Anemia\n" * 20)
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE theirs (x)")
    for path in (text, database):
        before = path.read_bytes(), path.stat().st_mode
        with pytest.raises(ValueError, match="not a review file"):
            Store(path, create=True)
        assert (path.read_bytes(), path.stat().st_mode) == before
    with pytest.raises(FileNotFoundError, match="icdchap review NOTES"):
        Store(tmp_path / "missing.sqlite")


def test_the_history_says_who_and_when_and_keeps_what_was_undone(store, add, decide):
    add()
    decide(Reject(code="I10"), who="Ann")
    assert decide(Undo(), who="Bo").codes == ["D64.9", "I10"]
    history = store.get(1).history
    assert [(d.who, d.label) for d in history] == [("Ann", "Rejected I10"), ("Bo", "Undid: Rejected I10")]
    assert abs((datetime.now(UTC) - datetime.fromisoformat(history[0].at)).total_seconds()) < 600
    with pytest.raises(Refused, match="nothing to undo"):
        decide(Undo())


@pytest.mark.parametrize("statement", ["DELETE FROM decisions", "UPDATE decisions SET who = 'Bo'"])
def test_the_history_is_append_only(store, add, decide, statement):
    add()
    decide(Reject(code="I10"))
    with pytest.raises(StorageError, match="append-only"), store.writing() as connection:
        connection.execute(statement)


def test_of_many_who_saw_one_revision_only_one_is_saved(store, add):
    add()
    revision = store.get(1).revision

    def attempt(who):
        with Store(store.path) as own, suppress(Conflict):
            return own.decide(1, revision, who, Reject(code="I10")).history[-1].who

    with ThreadPoolExecutor(8) as pool:
        winners = [who for who in pool.map(attempt, "ABCDEFGH") if who]
    assert len(winners) == 1
    assert [decision.who for decision in store.get(1).history] == winners


def test_importing_again_changes_nothing(store, add, decide):
    assert add() == "added"
    decide(Reject(code="I10"))
    before = store.get(1)
    assert add() == "unchanged"
    assert store.get(1) == before


def test_a_newer_pipeline_keeps_every_decision(store, add, decide):
    add()
    decide(Reject(code="I10"), Accept(code="J18.9"), Principal(code="J18.9"))
    seen = store.get(1).revision
    assert add(pipeline="second", assigned=("I10", "E11.9"), others=()) == "recoded"
    sheet = store.get(1).sheet
    assert (sheet.codes, sheet.principal, sheet.evidence["J18.9"]) == (["J18.9", "E11.9"], "J18.9", [[49, 58]])
    with pytest.raises(Conflict):
        store.decide(1, seen, "Ann", Finish())


def test_a_finished_note_keeps_its_codes_under_a_newer_pipeline(store, add, decide):
    add()
    decide(Finish())
    assert add(pipeline="second", assigned=("E11.9",)) == "unchanged"
    assert (store.get(1).sheet.codes, store.get(1).sheet.status) == (["D64.9", "I10"], "finished")


def test_another_note_under_the_same_id_never_replaces_the_first(store, add):
    add(text="First", patient="p1")
    assert add(text="Second", patient="p1") == "clash"
    assert add(text="First", patient="p2") == "clash"
    assert (store.get(1).note.text, store.get(1).note.patient) == ("First", "p1")


def test_a_file_keeps_to_one_code_system(store, add):
    add()
    with pytest.raises(ValueError, match="coded in icd10cm.*icd9cm"):
        store.register(Pipeline("other", "icd9cm", "other", "icd9cm", {}))


def test_text_comes_back_exactly(store, add):
    add(text=(text := "\ufeff🩸 a\r\nb\0c\r<b>"))
    assert store.get(1).note.text == text
