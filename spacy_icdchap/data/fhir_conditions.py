"""Assigned codes as FHIR R4 Condition resources."""

import re
import uuid
from hashlib import sha256
from typing import Any

from .note import Note
from .result import Provenance, Record, assigned_codes

_SYSTEMS = {"icd9cm": "http://hl7.org/fhir/sid/icd-9-cm", "icd10cm": "http://hl7.org/fhir/sid/icd-10-cm"}
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_ID = r"[A-Za-z0-9.-]{1,64}"
_CONTROLS = re.compile(r"[\s\0-\x1f]+")


def why_not_fhir(note: Note) -> str | None:
    if not note.patient:
        return "a FHIR Condition needs a patient id, and this note has none. Name its column with --patient-column"
    return None


def conditions_of(note: Note, record: Record, provenance: Provenance) -> list[dict[str, Any]]:
    """The same note and code always give the same resource id, so loading a file twice adds nothing."""
    source = (note.patient, note.id, sha256(note.text.encode()).hexdigest(), record["system"])
    conditions = []
    for entry in assigned_codes(record):
        coding = {"system": _SYSTEMS[record["system"]], "code": entry["code"]}
        evidence: list[dict[str, Any]] = [{"detail": [_reference("DocumentReference", note.id)]}]
        if quotes := [text for span in entry["evidence"] if (text := _CONTROLS.sub(" ", span["text"]).strip())]:
            evidence[0]["code"] = [{"text": text} for text in dict.fromkeys(quotes)]
        remark = f"Coded by {provenance.pipeline}" + (", as the principal diagnosis" if entry["principal"] else "")
        if entry["score"] is not None:
            remark += f", with score {entry['score']:.2f}"
        condition = {
            "resourceType": "Condition",
            "id": str(uuid.uuid5(uuid.NAMESPACE_OID, repr((*source, entry["code"])))),
            "verificationStatus": _term("condition-ver-status", "confirmed" if provenance.confirmed else "unconfirmed"),
            "category": [_term("condition-category", "encounter-diagnosis")],
            "code": {"coding": [coding | ({"display": entry["description"]} if entry["description"] else {})]},
            "subject": _reference("Patient", note.patient or ""),
            "encounter": _reference("Encounter", note.admission) if note.admission else None,
            "recordedDate": provenance.date,
            "evidence": evidence,
            "note": [{"text": remark}],
        }
        conditions.append({name: value for name, value in condition.items() if value is not None})
    return conditions


def _term(system: str, code: str) -> dict[str, Any]:
    return {"coding": [{"system": f"{_TERMINOLOGY}/{system}", "code": code}]}


def _reference(kind: str, target: str) -> dict[str, Any]:
    """By resource id where the id can be one, whole where it is a reference already, and else by identifier."""
    if re.fullmatch(_ID, target) and target.strip("."):
        return {"reference": f"{kind}/{target}"}
    if re.fullmatch(rf"urn:(uuid|oid):\S+|(https?://\S+/)?{kind}/{_ID}(/_history/{_ID})?", target):
        return {"reference": target}
    return {"type": kind, "identifier": {"value": target}}
