"""How far a run got, as stored beside its unfinished output."""

import json
import os
from dataclasses import asdict, dataclass, field
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from .encoders import Counts
from .note import Note, NoteError

FORMAT = 1


@dataclass
class Checkpoint:
    """`digest` covers the notes written. `complete` means that only the renaming of the output is left."""

    settings: dict[str, Any]
    date: str
    overwrite: bool
    counts: Counts = field(default_factory=Counts)
    sizes: dict[str, int] = field(default_factory=dict)
    chunks: int = 0
    digest: str = ""
    complete: bool = False

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".new")
        write_durably(draft, json.dumps({"format": FORMAT, **asdict(self)}).encode())
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        try:
            state = json.loads(path.read_bytes())
            if state.pop("format") <= FORMAT:
                return cls(**state | {"counts": Counts(**state["counts"])})
            problem = "was written by a newer spacy-icdchap. Upgrade it, or"
        except ValueError, KeyError, TypeError, AttributeError:
            problem = "is damaged, so"
        raise ValueError(f"{path} {problem} give --overwrite in place of --resume to start again")


def extend_digest(digest: str, note: Note | NoteError) -> str:
    """A running digest of the input. Places are left out, so that the files may move between runs."""
    fields = (note.id, note.patient, note.admission, note.text) if isinstance(note, Note) else (note.id,)
    return sha256("\0".join(map(str, (digest, *fields))).encode(errors="surrogatepass")).hexdigest()


def digest_folder(folder: Path) -> str:
    """Tells a retrained pipeline from the one that a run began with, though name and version are the same."""
    digest = sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"):
        with path.open("rb") as stream:
            digest.update(file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:12]


def write_durably(path: Path, data: bytes, at: int = 0) -> int:
    """Replaces whatever follows `at`, waits for the disk, and returns the new size."""
    with path.open("ab") as stream:
        stream.truncate(at)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return at + len(data)
