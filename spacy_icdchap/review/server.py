"""Listens on a port, says where, and runs an app until it is stopped."""

import errno
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from .access import Access, given_tokens, is_loopback, new_token

USUAL_PORT = 8765


class Server:
    """Takes its port at once, so that a mistake in the options shows before any long work.

    With no `port` it takes `USUAL_PORT`, or any free one if that is in use.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int | None = None,
        token_file: Path | None = None,
        public_url: str | None = None,
        tls_cert: Path | None = None,
        tls_key: Path | None = None,
    ) -> None:
        if not is_loopback(host) and public_url is None:
            raise ValueError(
                f"--host {host} lets other machines connect. Put TLS in front, or give --tls-cert and --tls-key, "
                "and name the https address with --public-url"
            )
        if tls_key and not tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        self._tls = tls_cert, tls_key
        tokens = given_tokens(token_file)
        self._made_token = not tokens
        self._token = None if token_file else next(iter(tokens), new_token())
        self.access = Access({self._token: None} if self._token else tokens, public_url)
        self._socket = _listen(host, USUAL_PORT if port is None else port, or_any=port is None)
        name = f"[{host}]" if ":" in host else host
        local = f"http{'s' if tls_cert else ''}://{name}:{self._socket.getsockname()[1]}"
        self.url = (public_url or local).rstrip("/")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def run(self, app: ASGIApp, title: str, page: str = "/", open_browser: bool = False) -> None:
        """Returns on Ctrl-C or SIGTERM, once the requests under way are answered."""
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="error",
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=10,
            ssl_certfile=self._tls[0],
            ssl_keyfile=self._tls[1],
        )
        try:
            config.load()
        except OSError as error:
            raise ValueError(f"--tls-cert and --tls-key must name a PEM certificate and its key: {error}") from None
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            link = self.url + page
            if not self._made_token:
                print(f"{title}: {link}")
            elif sys.stdout.isatty():
                print(f"{title}: {link}#token={self._token}\nToken: {self._token}")
            else:
                # Anything but a terminal may be a log, which must not hold the token.
                file = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="icdchap-")), "token")
                file.touch(0o600)
                file.write_text(f"{self._token}\n")
                print(f"{title}: {link}\nToken file: {file}")
            print("Press Ctrl-C to stop.", flush=True)
            if open_browser:
                ticket = f"#ticket={self.access.issue_ticket(self._token)}" if self._token else ""
                threading.Thread(target=_open_browser, args=[link + ticket], daemon=True).start()
            uvicorn.Server(config).run([self._socket])


def _open_browser(link: str) -> None:
    with suppress(webbrowser.Error):
        # A text browser cannot run the page, and would take over the terminal.
        if webbrowser.get().name not in ("www-browser", "links", "elinks", "lynx", "w3m"):
            webbrowser.open(link)


def _listen(host: str, port: int, or_any: bool) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if or_any and error.errno == errno.EADDRINUSE:
            return _listen(host, 0, or_any=False)
        raise ValueError(f"Cannot listen there: {error.strerror}. Choose another --host or --port") from None
    # Connections inherit this. Without it, a body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
