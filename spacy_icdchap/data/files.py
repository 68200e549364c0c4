"""Opens input files and standard input, gzipped or not, and names their format."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

STDIN = Path("-")
SUFFIXES = {
    ".txt": "text",
    ".text": "text",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
}
FORMATS = tuple(dict.fromkeys(SUFFIXES.values()))
READ_FAILURES = (OSError, EOFError, zlib.error, UnicodeError)

# Undecodable bytes arrive as lone surrogates; UTF-16 read as anything else is full of NULs.
_UNDECODED = re.compile("[\ud800-\udfff]|\0.\0", re.DOTALL)


class InputError(ValueError):
    """Input that cannot be read. The message gives the cause, the place and the mend, and never quotes a note."""


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path).encode(errors="backslashreplace").decode()


def suffix_of(path: Path) -> str:
    """The lower-case suffix, under any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path, stated: str | None = None) -> str:
    if stated is not None and stated not in FORMATS:
        raise InputError(f"Unknown input format {stated!r}: use one of {', '.join(FORMATS)}")
    if found := stated or SUFFIXES.get(suffix_of(path)):
        return found
    raise InputError(
        f"{name_of(path)}: the suffix names no format that can be read. Save it as one of "
        f"{' '.join(SUFFIXES)}, or give --input-format"
    )


def codec_of(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}: give --encoding a name such as cp1252 or utf-16") from None
    return "utf-8-sig" if name == "utf-8" else name


def is_undecoded(text: str) -> bool:
    return (not text.isascii() or "\0" in text) and _UNDECODED.search(text) is not None


def encoding_advice(encoding: str) -> str:
    return f"the bytes are not {encoding} text. Name the encoding with --encoding, such as cp1252 or utf-16"


def describe_failure(error: Exception, encoding: str) -> str:
    """Why a read failed, without the bytes that such errors quote."""
    if isinstance(error, UnicodeError):
        return encoding_advice(encoding)
    return getattr(error, "strerror", None) or "the file is cut short, damaged, or not what its suffix says"


def read_list(path: Path) -> list[str]:
    """The lines of a small file of codes or ids, to which `--encoding` does not apply."""
    with open_text(path, "utf-8") as stream:
        lines = list(stream)
    if is_undecoded("".join(lines)):
        raise InputError(f"{name_of(path)} is not UTF-8 text. Save it as UTF-8")
    return lines


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    if path == STDIN:
        yield sys.stdin.buffer
    else:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield cast(IO[bytes], stream)


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Line ends stay as they are. Check what is read with `is_undecoded`, so that a bad byte costs one row."""
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, codec_of(encoding), errors="surrogateescape", newline="")
        try:
            yield text
        finally:
            text.detach()
