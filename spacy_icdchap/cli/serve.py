"""`icdchap serve`: the HTTP API."""

import gc
from typing import Annotated

import typer

from . import options, server_options


def serve(
    model: options.Model = "icd10cm",
    host: server_options.Host = "127.0.0.1",
    port: server_options.Port = 8000,
    token_file: server_options.TokenFile = None,
    public_url: server_options.PublicUrl = None,
    tls_cert: server_options.TlsCert = None,
    tls_key: server_options.TlsKey = None,
    max_request_mb: Annotated[
        int, typer.Option("--max-request-mb", min=1, metavar="N", help="Refuse larger requests.")
    ] = 10,
) -> None:
    """Serve an HTTP API that codes notes and stores nothing.

    POST /code takes one note and POST /code/batch many. The page at /docs describes them, and works offline.

    \b
    Examples:
      icdchap serve
      icdchap serve --model icd9cm --port 8001 --token-file tokens.txt
    """
    server_options.need_review_extra()
    from ..review.server import Server

    with Server(host, port, token_file, public_url, tls_cert, tls_key) as server:
        from ..loading import load
        from ..review.api import create_api

        app = create_api(load(model), server.access, max_request_mb * 10**6)
        gc.freeze()  # The pipeline's tables need never be searched for garbage.
        server.run(app, "API", "/docs")
