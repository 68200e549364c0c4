"""What both servers check before a request reaches them, and what they say when one fails."""

import asyncio
import json
import logging
import traceback
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from fastapi.telemetry import TelemetryConfig
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import Access

STATIC = Path(__file__).with_name("static")
_UPLOAD_SECONDS = 60
_LINGER_SECONDS = 2
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]

logger = logging.getLogger("icdchap")


def json_response(content: object, status: int = 200) -> Response:
    """For plain data, which FastAPI would otherwise walk and validate once more."""
    return Response(json.dumps(content, separators=(",", ":")), status, media_type="application/json")


def new_app(access: Access, max_bytes: int, public: Collection[str], **options: Any) -> FastAPI:
    """An app behind the guard. Only the `public` paths and the static files, which hold no data, need no token."""
    # FastAPI hands exceptions' messages and requests' bodies to any OpenTelemetry provider that the host has set up.
    silent: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(docs_url=None, redoc_url=None, redirect_slashes=False, telemetry=silent, **options)
    app.add_middleware(_Guard, access=access, max_bytes=max_bytes, public=public)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # The stock answer quotes the input, which would put notes in the caller's log.
        faults = [f"{'.'.join(map(str, fault['loc']))[:80]}: {fault['msg'][:160]}" for fault in error.errors()[:5]]
        if request.method == "POST" and "json" not in request.headers.get("content-type", ""):
            faults = ["Send JSON, with the header Content-Type: application/json"]
        return json_response({"detail": "; ".join(faults)}, 422)

    return app


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.response = json_response({"detail": message}, status)
        if status == 401:
            self.response.headers["www-authenticate"] = "Bearer"


class _Guard:
    def __init__(self, app: ASGIApp, access: Access, max_bytes: int, public: Collection[str]) -> None:
        self.app, self.access, self.max_bytes, self.public = app, access, max_bytes, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        upload = _Upload(receive)
        try:
            await upload.read(self._admit(scope), int(Headers(scope=scope).get("content-length", 0)))
            await self.app(scope, upload.replay, send_with_headers)
        except _Refusal as refusal:
            await upload.refuse(refusal.response, send_with_headers)
        except Exception as error:
            # An exception's message may quote a note or a search. Its type and its frames cannot.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("A request failed with %s\n%s", type(error).__name__, frames)
            if not started:
                response = json_response({"detail": "The server failed. Its log says where"}, 500)
                await response(scope, receive, send_with_headers)
        return None

    def _admit(self, scope: Scope) -> int:
        """The most bytes that the request may send."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self.access.allows_host(host):
            raise _Refusal(400, "This server does not answer to that host name. Name its address with --public-url")
        if "origin" in headers and not self.access.allows_origin(headers["origin"], host, scope["scheme"]):
            raise _Refusal(403, "Pages from other origins may not call this server")
        if scope["path"] in self.public or scope["path"].startswith("/static/"):
            return 1024
        scheme, _, token = headers.get("authorization", "").partition(" ")
        holder = self.access.holder(token.strip()) if scheme.lower() == "bearer" else None
        if holder is None:
            raise _Refusal(401, "Send the server's token in the header Authorization: Bearer TOKEN")
        scope.setdefault("state", {})["holder"] = holder
        return self.max_bytes


class _Upload:
    """A request's body, read up to a limit before the app sees any of it."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._more = True
        self._body: bytes | None = None

    async def _next(self) -> bytes:
        message = await self._receive()
        self._more = message.get("more_body", False)
        if message["type"] == "http.disconnect":
            raise _Refusal(400, "The request was cut short")
        return message.get("body", b"")

    async def read(self, limit: int, declared: int) -> None:
        body = bytearray()
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                while self._more and max(declared, len(body)) <= limit:
                    body += await self._next()
        except TimeoutError:
            raise _Refusal(408, f"The request did not arrive within {_UPLOAD_SECONDS} seconds") from None
        if max(declared, len(body)) > limit:
            raise _Refusal(413, f"The request is larger than {limit:,} bytes. Send less at a time")
        self._body = bytes(body)

    async def replay(self) -> Message:
        if self._body is None:
            return await self._receive()
        body, self._body = self._body, None
        return {"type": "http.request", "body": body, "more_body": False}

    async def refuse(self, response: Response, send: Send) -> None:
        """Answers at once, then lets the upload run out: closing on a sender would hide the answer behind a reset."""
        await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        with suppress(TimeoutError, _Refusal):
            async with asyncio.timeout(_LINGER_SECONDS):
                while self._more:
                    await self._next()
        await send({"type": "http.response.body", "body": b""})
