"""Options that `icdchap review` and `icdchap serve` share."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

Host = Annotated[str, typer.Option("--host", help="The address to listen on. Any but loopback needs --public-url.")]
Port = Annotated[int | None, typer.Option("--port", min=0, max=65535, metavar="N", help="The port; 0 is any free one.")]
TokenFile = Annotated[
    Path | None,
    typer.Option("--token-file", help="A token a line, then its holder's name. Else $ICDCHAP_TOKEN, or a new token."),
]
PublicUrl = Annotated[
    str | None, typer.Option("--public-url", metavar="URL", help="The https address at which others reach the server.")
]
TlsCert = Annotated[Path | None, typer.Option("--tls-cert", help="A PEM certificate, to serve TLS with no proxy.")]
TlsKey = Annotated[Path | None, typer.Option("--tls-key", help="The certificate's private key.")]


def need_review_extra() -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise ImportError("This command needs the review extra. In the project's folder, run: pip install '.[review]'")
