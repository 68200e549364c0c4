import base64
import json

import pytest
from fhir.resources.R4B.documentreference import DocumentReference
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.data.fhir_notes import read_resource
from spacy_icdchap.data.notes import NoteError, read_notes


def document(data=b"Anemia", media="text/plain", **fields):
    return {
        "resourceType": "DocumentReference",
        "id": "d1",
        "status": "current",
        "subject": {"reference": "Patient/p1"},
        "context": {"encounter": [{"reference": "Encounter/e1"}]},
        "content": [{"attachment": {"contentType": media, "data": base64.b64encode(data).decode()}}],
        **fields,
    }


def test_a_bundle_and_ndjson_give_the_same_notes(tmp_path):
    latin = document("café".encode("latin-1"), "text/plain; charset=ISO-8859-1", id="d2")
    DocumentReference.model_validate(latin)
    resources = [document(), {"resourceType": "Patient", "id": "p1"}, latin]
    bundle = {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": r} for r in resources]}
    files = {"a.json": json.dumps(bundle, indent=2), "b.json": json.dumps(bundle)}
    for name, content in (files | {"c.ndjson": "\n".join(map(json.dumps, resources))}).items():
        (tmp_path / name).write_text(content)
        found = [(note.id, note.patient, note.admission, note.text) for note in read_notes([tmp_path / name])]
        assert found == [("d1", "p1", "e1", "Anemia"), ("d2", "p1", "e1", "café")]


@pytest.mark.parametrize(
    ("resource", "cause"),
    [
        (document(status="entered-in-error"), "entered in error"),
        (document(media="application/pdf"), "text/plain"),
        (document(content=[{"attachment": {"url": "Binary/1"}}]), "never fetched"),
        (document(b"\xff"), "charset"),
        (document(content=3), "structure"),
    ],
)
def test_a_document_without_usable_text_is_an_error(resource, cause):
    (error,) = read_resource(resource, "here")
    assert isinstance(error, NoteError) and error.id == "d1" and cause in error.message


KEYS = st.sampled_from(["attachment", "data", "contentType", "reference", "identifier", "value", "encounter", "coding"])
JSON = st.recursive(st.none() | st.booleans() | st.text(max_size=4), lambda v: st.lists(v) | st.dictionaries(KEYS, v))


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.sampled_from(["id", "content", "subject", "context", "type", "status"]), JSON)
def test_any_document_gives_exactly_one_item(field, value):
    assert len(list(read_resource(document(**{field: value}), "here"))) == 1
