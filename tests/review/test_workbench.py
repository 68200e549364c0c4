import io
import sqlite3
import zipfile

import pytest

pytest.importorskip("fastapi", reason="needs the review extra")

from spacy_icdchap.review.actions import Accept, Finish  # noqa: E402
from spacy_icdchap.review.workbench import create_workbench  # noqa: E402


@pytest.fixture
def open_as(connect, store, add):
    for name in "abc":
        add(name)
    return lambda name=None: connect(lambda access: create_workbench(store, access), name)


def reject(client, who, code, revision=1):
    body = {"who": who, "revision": revision, "action": {"kind": "reject", "code": code}}
    return client.post("/api/notes/1/decisions", json=body)


def test_the_second_of_two_coders_is_told_and_shown_the_first_ones_decision(open_as, store):
    client = open_as()
    assert reject(client, "Ann", "I10").status_code == 200
    response = reject(client, "Bo", "D64.9")
    assert (response.status_code, [d["who"] for d in response.json()["note"]["history"]]) == (409, ["Ann"])
    assert store.get(1).sheet.codes == ["D64.9"]


def test_a_named_token_cannot_sign_as_another(open_as, store):
    reject(open_as("Ann"), "Bo", "I10")
    assert store.get(1).history[0].who == "Ann"


def test_coders_are_handed_different_notes(open_as):
    client = open_as()
    client.post("/api/notes/2", json={"who": "Ann"})
    assert client.post("/api/notes/1/next", json={"who": "Bo"}).json() == {"key": 3}
    assert client.post("/api/notes/2", json={"who": "Cy"}).json()["also_open"] == "Ann"


def test_a_failed_write_is_reported_and_leaves_no_trace(open_as, store, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr("spacy_icdchap.review.store.place", fail)
    response = reject(open_as(), "Ann", "I10")
    assert (response.status_code, "disk is full" in response.text, store.get(1).history) == (507, True, [])


def test_choices_put_siblings_first_and_warn_beforehand(open_as, decide):
    client = open_as()
    decide(Accept(code="E11.9"))

    def choices(**body):
        return {choice["code"]: choice for choice in client.post("/api/notes/1/choices", json=body).json()}

    assert all(code.startswith("D64") and code != "D64.9" for code in choices(replacing="D64.9"))
    assert next(iter(choices(replacing="D64.9", query="chemotherapy"))) == "D64.81"
    assert "M10.9" in choices(query="gout")
    assert choices(query="e109")["E10.9"]["clashes"] == ["E11.9"]
    assert not choices(query="I10.99")["I10.99"]["known"]


def test_downloads_leave_nothing_behind(open_as, decide, store):
    client = open_as()
    assert client.post("/api/export", json={"format": "csv"}).status_code == 422
    decide(Finish())
    assert "a,icd10cm,D64.9" in client.post("/api/export", json={"format": "csv"}).text
    fhir = client.post("/api/export", json={"format": "fhir"})
    assert fhir.headers["x-left-out"] == "1"
    assert "codes.fhir.ndjson.manifest.csv" in zipfile.ZipFile(io.BytesIO(fhir.content)).namelist()
    assert client.post("/api/export", json={"format": "../x"}).status_code == 422
    assert set(store.path.parent.iterdir()) == set(store.files)


@pytest.mark.parametrize(("key", "status"), [(99, 404), (0, 422), (2**63, 422), ("x", 422)])
def test_a_note_that_is_not_there(open_as, key, status):
    assert open_as().post(f"/api/notes/{key}", json={"who": "Ann"}).status_code == status
