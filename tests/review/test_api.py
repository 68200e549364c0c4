import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

pytest.importorskip("fastapi", reason="needs the review extra")

from spacy_icdchap.cli import app  # noqa: E402
from spacy_icdchap.review import api  # noqa: E402

NOTE = "🩸\r\nDischarge Diagnosis:\r\nIron deficiency anemia"


@pytest.fixture
def client(connect, nlp):
    return connect(lambda access: api.create_api(nlp, access))


def test_the_records_are_those_of_the_command(client, archive, tmp_path):
    notes = [*archive[:10], {"id": 7, "text": NOTE}, {"id": "empty", "text": ""}]
    (path := tmp_path / "notes.jsonl").write_text("".join(f"{json.dumps(note)}\n" for note in notes))
    expected = list(map(json.loads, CliRunner().invoke(app, ["code", str(path)]).stdout.splitlines()))
    assert client.post("/code/batch", json={"notes": notes}).json() == {"records": expected}
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda note: client.post("/code", json=note).json(), notes)) == expected


def test_the_openapi_document_describes_the_records_as_they_are(client):
    record = client.post("/code", json={"text": NOTE, "top": 1}).json()
    assert (record["id"], [entry["code"] for entry in record["codes"]]) == ("1", ["D50.9"])
    assert api.Record.model_validate(record).model_dump(exclude_unset=True) == record
    document = client.get("/openapi.json", headers={"authorization": ""}).json()
    assert set(document["paths"]) == {"/code", "/code/batch", "/pipeline", "/health"}
    assert document["paths"]["/code"]["post"]["security"] == [{"HTTPBearer": []}]


def test_one_bad_note_does_not_cost_the_batch(client, nlp):
    long = "x" * (nlp.max_length + 1)
    body = json.dumps({"notes": [{"text": long}, {"text": "\ud800"}, {"text": NOTE}]})
    records = client.post("/code/batch", content=body, headers={"content-type": "application/json"}).json()["records"]
    assert [(record["id"], "error" in record) for record in records] == [("1", True), ("2", False), ("3", False)]
    assert client.post("/code", json={"text": long}).status_code == 413


def test_batch_limits(client):
    assert client.post("/code/batch", json={"notes": []}).json() == {"records": []}
    response = client.post("/code/batch", json={"notes": [{"text": ""}] * (api.MOST_NOTES + 1)})
    assert (response.status_code, "at most 1000" in response.text) == (422, True)


def test_health_needs_no_token_and_the_pipeline_does(client, nlp):
    assert client.get("/health", headers={"authorization": ""}).json() == {"status": "ok"}
    assert client.get("/pipeline", headers={"authorization": ""}).status_code == 401
    facts = client.get("/pipeline").json()
    assert (facts["name"], facts["version"]) == (f"en_{nlp.meta['name']}", nlp.meta["version"])
    assert (facts["system"], len(facts["chapters"])) == ("icd10cm", 22)
