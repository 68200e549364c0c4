"""The stateless HTTP API: notes in, the records of `icdchap code` out."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field, StrictInt, StringConstraints
from spacy.language import Language

from ..coding import BATCH_CHARACTERS, BATCH_NOTES, code_notes
from ..data.note import Note, batch_notes
from ..loading import chapters_of, system_of
from .access import Access
from .guard import STATIC, json_response, new_app

MOST_NOTES = 1000
MAX_BYTES = 10_000_000

_EXAMPLE = {"id": "1", "text": "Discharge Diagnosis:\nIron deficiency anemia"}
_TOP = "List this many codes, best first. By default: those assigned, worth review, or withheld by a rule."


class NoteIn(BaseModel):
    id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)] | StrictInt | None = (
        Field(None, description="Comes back as text. By default, the note's place in the request, from 1.")
    )
    text: str


class OneNote(NoteIn, json_schema_extra={"examples": [_EXAMPLE]}):
    top: StrictInt | None = Field(None, ge=1, description=_TOP)


class Batch(BaseModel, json_schema_extra={"examples": [{"notes": [_EXAMPLE, {"id": "2", "text": "No anemia."}]}]}):
    notes: list[NoteIn] = Field(max_length=MOST_NOTES, fail_fast=True)
    top: StrictInt | None = Field(None, ge=1, description=_TOP)


# The models below only describe the answers, which are sent as the pipeline gives them.
class Evidence(BaseModel):
    start: int = Field(description="Offsets count Unicode code points, as Python does.")
    end: int
    text: str


class Code(BaseModel):
    code: str
    description: str
    chapter: int | None
    score: float = Field(description="The probability that the code is right.")
    assigned: bool
    principal: bool
    rule: str | None = Field(description="The coding rule that added or withheld the code.")
    evidence: list[Evidence]


class Entity(BaseModel):
    name: str
    weight: float
    start: int
    end: int


class Chapter(BaseModel):
    number: int
    title: str
    sum: float = Field(description="The sum of the entities' weights.")
    probability: float
    band: Literal["reject", "review", "accept"]
    entities: list[Entity]


class Record(BaseModel):
    id: str
    system: str
    codes: list[Code]
    chapters: list[Chapter]
    error: str | None = Field(None, description="Only for a note of a batch that could not be coded.")
    place: str | None = Field(None, description="With `error`: where the note was in the request.")


class Records(BaseModel):
    records: list[Record] = Field(description="One for each note, in order.")


class Pipeline(BaseModel):
    name: str
    version: str
    system: str
    chapters: list[int]
    max_note_characters: int
    max_batch_notes: int
    max_request_bytes: int


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Error(BaseModel):
    detail: str = Field(description="The cause. It never quotes a note.")


_ERRORS: dict[int | str, dict[str, Any]] = {
    401: {"model": Error, "description": "The token is missing or wrong"},
    413: {"model": Error, "description": "The request, or its one note, is too large"},
    422: {"model": Error, "description": "The request is malformed"},
}


def create_api(nlp: Language, access: Access, max_bytes: int = MAX_BYTES) -> FastAPI:
    app = new_app(
        access,
        max_bytes,
        public=("/", "/docs", "/openapi.json", "/health"),
        title="icdchap",
        summary="Suggests ICD diagnosis codes for discharge summaries, with evidence. It stores nothing.",
        version=version("spacy-icdchap"),
    )
    # The guard checks the token; the dependency only puts it in the OpenAPI document.
    router = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))], responses=_ERRORS)
    worker = ThreadPoolExecutor(1)  # A pipeline is not thread-safe.

    def code_part(notes: list[Note], top: int | None) -> list[dict[str, Any]]:
        return [result.record for result in code_notes(nlp, notes, top)]

    async def records_of(given: list[NoteIn], top: int | None) -> list[dict[str, Any]]:
        notes = (Note(str(n if x.id is None else x.id), x.text, place=f"note {n}") for n, x in enumerate(given, 1))
        records = []
        # A part at a time, so that other callers take turns with a large batch.
        for part in batch_notes(notes, BATCH_NOTES, BATCH_CHARACTERS):
            records += await asyncio.get_running_loop().run_in_executor(worker, code_part, part, top)
        return records

    @router.post("/code", response_model=Record, summary="Code one note")
    async def code(note: OneNote) -> Response:
        (record,) = await records_of([note], note.top)
        if "error" in record:
            raise HTTPException(413 if len(note.text) > nlp.max_length else 422, record["error"])
        return json_response(record)

    @router.post("/code/batch", response_model=Records, summary="Code a batch of notes")
    async def code_batch(batch: Batch) -> Response:
        """A note that cannot be coded gives a record with an error, and the others are still coded."""
        return json_response({"records": await records_of(batch.notes, batch.top)})

    @router.get("/pipeline", summary="The pipeline's name, version and limits")
    async def pipeline() -> Pipeline:
        return Pipeline(
            name=f"{nlp.meta['lang']}_{nlp.meta['name']}",
            version=nlp.meta["version"],
            system=system_of(nlp).name,
            chapters=[chapter.number for chapter in chapters_of(nlp)],
            max_note_characters=nlp.max_length,
            max_batch_notes=MOST_NOTES,
            max_request_bytes=max_bytes,
        )

    app.include_router(router)

    @app.get("/health", summary="Whether the server is up")
    async def health() -> Health:
        """Needs no token."""
        return Health()

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(STATIC / "openapi.html")

    return app
