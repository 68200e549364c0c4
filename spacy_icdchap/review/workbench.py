"""The workbench's server: the page, and the calls that it makes.

Whatever a coder types travels in a request's body, and a note is named by its number, so no address says anything
about a patient.
"""

import threading
import time
from typing import Annotated, Any, Literal

from fastapi import FastAPI, HTTPException, Path, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, StringConstraints

from .access import Access
from .actions import Action, Code, Refused
from .database import StorageError
from .guard import STATIC, json_response, new_app
from .queue import Filters, list_queue, neighbour
from .store import Conflict, NoSuchNote, Store, StoredNote
from .summary import count_statuses, summarise
from .views import code_choices, note_view

MAX_BYTES = 64_000
_PRESENCE_SECONDS = 600
_MOST_PRESENT = 1000
_STATUSES: dict[type[Exception], int] = {NoSuchNote: 404, Refused: 422, StorageError: 507}

Key = Annotated[int, Path(ge=1, lt=2**63)]


class Signed(BaseModel):
    """`who` is the name that the coder typed. A token's own name overrides it."""

    who: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class QueueRequest(Signed):
    filters: Filters = Filters()
    offset: int = Field(0, ge=0)
    limit: int = Field(50, ge=1, le=200)


class NextRequest(Signed):
    filters: Filters = Filters()
    step: Literal[1, -1] = 1


class DecisionRequest(Signed):
    revision: int
    action: Action


class ChoicesRequest(BaseModel):
    query: str = Field("", max_length=200)
    replacing: Code | None = None


class ExportRequest(BaseModel):
    format: str = Field(max_length=20)


class TicketRequest(BaseModel):
    ticket: str = Field(max_length=256)


class Presence:
    """Who has which note open, so that coders who share a queue are handed different notes. It locks nothing."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def mark(self, who: str, key: int | None) -> None:
        with self._lock:
            self._seen.pop(who, None)
            if key is not None:
                self._seen[who] = key, time.monotonic()
            if len(self._seen) > _MOST_PRESENT:
                del self._seen[next(iter(self._seen))]

    def others(self, who: str) -> dict[int, str]:
        since = time.monotonic() - _PRESENCE_SECONDS
        with self._lock:
            return {key: name for name, (key, at) in self._seen.items() if name != who and at > since}


def create_workbench(store: Store, access: Access, default_name: str = "") -> FastAPI:
    app = new_app(access, MAX_BYTES, public=("/", "/api/ticket"), openapi_url=None)
    system, presence = store.system, Presence()
    handing_out = threading.Lock()

    def name_of(request: Request, body: Signed) -> str:
        return request.state.holder or body.who

    def view(stored: StoredNote, who: str) -> dict[str, Any]:
        presence.mark(who, stored.key)
        with store.reading() as connection:
            progress = count_statuses(connection)
        return note_view(stored) | {"also_open": presence.others(who).get(stored.key), "progress": progress}

    for kind in _STATUSES:
        app.add_exception_handler(kind, lambda _, error: json_response({"detail": str(error)}, _STATUSES[type(error)]))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.post("/api/ticket")
    async def redeem(body: TicketRequest) -> Response:
        if (token := access.redeem(body.ticket)) is None:
            raise HTTPException(401, "This link works only once. Use the link or the token that the server printed")
        return json_response({"token": token})

    @app.get("/api/session")
    def session(request: Request) -> Response:
        return json_response(
            {
                "name": request.state.holder or default_name,
                "name_is_fixed": bool(request.state.holder),
                "file": store.path.name,
                "system": system.title,
                "chapters": [chapter._asdict() for chapter in system.chapters],
            }
        )

    @app.post("/api/queue")
    def queue(request: Request, body: QueueRequest) -> Response:
        presence.mark(who := name_of(request, body), None)
        with store.reading() as connection:
            found = list_queue(connection, body.filters, body.offset, body.limit)
            progress = count_statuses(connection)
        others = presence.others(who)
        notes = [row | {"also_open": others.get(row["key"])} for row in found["notes"]]
        return json_response(found | {"notes": notes, "progress": progress})

    @app.post("/api/notes/{key}")
    def note(request: Request, key: Key, body: Signed) -> Response:
        return json_response(view(store.get(key), name_of(request, body)))

    @app.post("/api/notes/{key}/next")
    def following(request: Request, key: Key, body: NextRequest) -> Response:
        who = name_of(request, body)
        with handing_out, store.reading() as connection:
            found = neighbour(connection, body.filters, key, body.step, presence.others(who))
            presence.mark(who, found or key)
        return json_response({"key": found})

    @app.post("/api/notes/{key}/decisions")
    def decide(request: Request, key: Key, body: DecisionRequest) -> Response:
        who = name_of(request, body)
        try:
            return json_response(view(store.decide(key, body.revision, who, body.action), who))
        except Conflict as conflict:
            return json_response({"detail": str(conflict), "note": view(store.get(key), who)}, 409)

    @app.post("/api/notes/{key}/choices")
    def choices(key: Key, body: ChoicesRequest) -> Response:
        return json_response(code_choices(store.get(key).sheet, body.query, body.replacing))

    @app.get("/api/summary")
    def summary() -> Response:
        with store.reading() as connection:
            return json_response(summarise(connection, system))

    @app.post("/api/export")
    def export(body: ExportRequest) -> Response:
        from .download import download  # Only this needs spaCy.

        return download(store, body.format)

    return app
