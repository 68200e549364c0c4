"""Who may call a server, and under which host names."""

import hashlib
import ipaddress
import os
import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

TOKEN_VARIABLE = "ICDCHAP_TOKEN"
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,256}")
_TOKEN_RULE = "a token has 16 to 256 letters, digits or ._~+/=- signs. Make one with `openssl rand -hex 24`"


def new_token() -> str:
    return secrets.token_urlsafe(24)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def given_tokens(path: Path | None) -> dict[str, str | None]:
    """The tokens in a file, a line each with its holder's name after it; or else the one in the environment."""
    if path is None:
        token = os.environ.get(TOKEN_VARIABLE)
        if token is not None and not _TOKEN.fullmatch(token):
            raise ValueError(f"{TOKEN_VARIABLE}: {_TOKEN_RULE}")
        return {token: None} if token else {}
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8") from None
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise ValueError(f"Others can read the tokens in {path}. Run: chmod 600 {path}")
    tokens: dict[str, str | None] = {}
    for number, words in enumerate(map(str.split, lines), 1):
        if not words or words[0].startswith("#"):
            continue
        if not _TOKEN.fullmatch(words[0]):
            raise ValueError(f"{path}, line {number}: the token comes first, then a name; {_TOKEN_RULE}")
        if words[0] in tokens:
            raise ValueError(f"{path}, line {number}: an earlier line has this token. Give each person their own")
        tokens[words[0]] = " ".join(words[1:]) or None
    if not tokens:
        raise ValueError(f"{path} holds no tokens. Write one a line, with its holder's name after it")
    return tokens


class Access:
    """`tokens` maps each token to its holder's name, if known. `public_url` is the address behind a proxy or TLS."""

    def __init__(self, tokens: dict[str, str | None], public_url: str | None = None) -> None:
        # Looking up digests takes a time that says nothing about the tokens.
        self._holders = {_digest(token): name or "" for token, name in tokens.items()}
        self._tickets: dict[bytes, str] = {}
        self.public_origin = None if public_url is None else _origin_of(public_url)

    def holder(self, token: str) -> str | None:
        """None for a wrong token; the empty string for a right one that has no name."""
        return self._holders.get(_digest(token))

    def issue_ticket(self, token: str) -> str:
        """Stands for a token once. The link that opens a browser carries this, as others can list command lines."""
        ticket = new_token()
        self._tickets[_digest(ticket)] = token
        return ticket

    def redeem(self, ticket: str) -> str | None:
        return self._tickets.pop(_digest(ticket), None)

    def allows_host(self, host: str) -> bool:
        """Any port will do, as a tunnel changes it."""
        match = re.fullmatch(r"(?:\[([0-9a-f:]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?", host.lower())
        name = match and (match[1] or match[2])
        return bool(name and (is_loopback(name) or name == urlsplit(self.public_origin or "").hostname))

    def allows_origin(self, origin: str, host: str, scheme: str) -> bool:
        return origin.lower() in (f"{scheme}://{host.lower()}", self.public_origin)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def _origin_of(url: str) -> str:
    parts = urlsplit(url.lower())
    if not parts.hostname or not (parts.scheme == "https" or parts.scheme == "http" and is_loopback(parts.hostname)):
        raise ValueError(f"--public-url must start with https://, as notes and tokens cross the network; got {url!r}")
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"
