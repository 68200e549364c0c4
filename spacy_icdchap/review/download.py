"""An export as one file for the browser to save."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from fastapi import HTTPException
from fastapi.responses import StreamingResponse

from ..data.encoders import ENDINGS
from .export import export_codes, export_corpus
from .store import Store


def download(store: Store, format: str) -> StreamingResponse:
    """A corpus, shards, or a file with a manifest come as a zip. X-Left-Out counts the notes that did not fit."""
    # Drafts hold notes, so they lie beside the review file and not in the system's temporary folder.
    with TemporaryDirectory(prefix=".export-", dir=store.path.parent) as scratch:
        folder, left_out = Path(scratch, "files"), 0
        folder.mkdir()
        try:
            if format == "corpus":
                export_corpus(store, file := folder / "corpus")
            elif endings := [ending for ending, kind in ENDINGS.items() if kind == format]:
                left_out = export_codes(store, file := folder / f"codes{endings[0]}").errors
            else:
                raise ValueError(f"Choose one of these formats: corpus, {', '.join(dict.fromkeys(ENDINGS.values()))}")
        except ValueError as error:
            raise HTTPException(422, str(error)) from None
        if file.is_dir() or len(list(folder.iterdir())) > 1:
            file = Path(shutil.make_archive(str(Path(scratch, file.name)), "zip", folder))
        # A file without a name is gone once it is closed, however the download ends.
        copy = TemporaryFile(dir=store.path.parent)  # noqa: SIM115
        with file.open("rb") as source:
            shutil.copyfileobj(source, copy)
    headers = {"content-disposition": f'attachment; filename="{file.name}"', "x-left-out": str(left_out)}
    return StreamingResponse(_chunks(copy), headers=headers, media_type="application/octet-stream")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")
