"""Reads notes from FHIR R4 DocumentReference resources, alone or in a Bundle."""

import base64
import re
from collections.abc import Iterator
from email.message import Message
from typing import Any

from .files import is_undecoded
from .note import ENTERED_IN_ERROR, Note, NoteError


def read_resource(resource: dict[str, Any], place: str, url: str | None = None) -> Iterator[Note | NoteError]:
    """The notes in a resource. The other resources of a Bundle or an export are not notes, and give nothing."""
    note_id = resource.get("id") or url
    try:
        if resource.get("resourceType") == "Bundle":
            for number, entry in enumerate(resource.get("entry") or [], 1):
                where = f"{place}, entry {number}"
                if isinstance(entry, dict) and isinstance(inner := entry.get("resource", {}), dict):
                    yield from read_resource(inner, where, entry.get("fullUrl"))
                else:
                    yield NoteError(None, "the entry is not a FHIR resource", where)
        elif resource.get("resourceType") == "DocumentReference":
            yield _read_document(resource, note_id, place)
    except AttributeError, TypeError, KeyError:
        known = note_id if isinstance(note_id, str) else None
        yield NoteError(known, "the resource does not have the structure of FHIR R4", place)


def _read_document(resource: dict[str, Any], note_id: Any, place: str) -> Note | NoteError:
    if not isinstance(note_id, str) or is_undecoded(note_id):
        return NoteError(None, "the DocumentReference has no id", place)
    if "entered-in-error" in (resource.get("status"), resource.get("docStatus")):
        return NoteError(note_id, ENTERED_IN_ERROR, place)
    texts = []
    for content in resource.get("content") or []:
        attachment, media = content["attachment"], Message()
        media["content-type"] = attachment.get("contentType") or "text/plain"
        if media.get_content_type() == "text/plain" and attachment.get("data") is not None:
            charset = media.get_content_charset("utf-8")
            try:
                data = base64.b64decode("".join(attachment["data"].split()), validate=True)
                texts.append(data.decode(charset).removeprefix("\ufeff"))
            except ValueError, LookupError:
                problem = "the attachment is not base64 text in its charset. State the charset in its contentType"
                return NoteError(note_id, problem, place)
    if not texts:
        problem = "no attachment holds text/plain data. Export the text inline: a url is never fetched"
        return NoteError(note_id, problem, place)
    encounters = (resource.get("context") or {}).get("encounter") or [None]
    kind = resource.get("type") or {}
    return Note(
        note_id,
        "\n\n".join(dict.fromkeys(texts)),
        _target(resource.get("subject"), "Patient"),
        _target(encounters[0], "Encounter"),
        place,
        str((kind.get("coding") or [{}])[0].get("code") or kind.get("text") or "") or None,
    )


def _target(reference: dict[str, Any] | None, kind: str) -> str | None:
    """The id in a relative reference; any other reference whole; else the identifier."""
    reference = reference or {}
    target = reference.get("reference") or (reference.get("identifier") or {}).get("value")
    return re.sub(rf"^{kind}/([^/]+)(/_history/.*)?$", r"\1", target) if target else None
