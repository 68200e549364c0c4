"""Writes results to disk so that an unfinished run never looks finished, and can be resumed.

    with Output(path, Provenance("en_icdchap 0.1.0")) as output:
        counts = output.write(results)

Until the last result is in, all is kept in the folder `NAME.partial`. Results go there in chunks, each followed by a
checkpoint. Chunks end at the same notes in every run, so a resumed run writes the same bytes as an unbroken one.
"""

import errno
import gzip
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .checkpoint import Checkpoint, extend_digest, write_durably
from .encoders import MANIFEST_HEADER, WHOLE_FILES, WITH_MANIFEST, Counts, Encoder, output_format
from .note import Note, NoteError, batch_notes
from .result import Provenance, Result
from .result_rows import arrow_schema

CHUNK_NOTES = 200
CHUNK_CHARACTERS = 4_000_000
_CHUNKS_IN_ROW_GROUP = 10
_START_AGAIN = "Give --overwrite in place of --resume to start again"


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.csv")


def partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


class Output:
    """`settings` holds, as JSON data, whatever else must be the same for a run to be resumed."""

    def __init__(
        self,
        path: Path,
        provenance: Provenance,
        format: str | None = None,
        *,
        overwrite: bool = False,
        resume: bool = False,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.path = path
        self.encoder = Encoder(output_format(path, format), provenance)
        settings = {"output format": self.encoder.format, "pipeline": provenance.pipeline, **(settings or {})}
        self._state = Checkpoint(settings, provenance.date, overwrite, self.encoder.counts)
        self._resume = resume
        self._folder = partial_path(path)
        self._state_path = self._folder / "checkpoint.json"
        self._shards = self._folder / "shards"
        self._lock = FileLock(self._folder / "lock", blocking=False)
        self._digests: deque[str] = deque()

    def __enter__(self) -> Output:
        if not self.path.parent.is_dir():
            raise ValueError(f"{self.path.parent}: no such folder. Make it first")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise ValueError(f"{self.path}: another run is writing it. Wait for that run, or stop it") from None
        try:
            self._begin()
        except BaseException:
            self._release()
            raise
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if not self._state.counts.notes:
            self._clear()
        self._release()
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            advice = f"{error.strerror}. Make room, then run the same command with --resume"
            raise OSError(error.errno, advice, str(self.path)) from None

    def remaining(self, notes: Iterable[Note | NoteError]) -> Iterator[Note | NoteError]:
        """The notes after those that an earlier run wrote, which must be the same as they were then."""
        notes, digest, done = iter(notes), "", self._state.counts.notes
        for note in islice(notes, done):
            digest = extend_digest(digest, note)
        if digest != self._state.digest or (self._state.complete and next(notes, None)):
            raise ValueError(f"{self.path}: the input has changed since {done:,} notes were written. {_START_AGAIN}")
        for note in notes:
            self._digests.append(digest := extend_digest(digest, note))
            yield note

    def write(self, results: Iterable[Result]) -> Counts:
        """Writes all the results that remain, and gives the output its name. The counts include earlier runs."""
        for chunk in batch_notes(results, CHUNK_NOTES, CHUNK_CHARACTERS, lambda result: result.note):
            self._write_chunk(chunk)
        if not self._state.complete:
            if not self._state.chunks:
                self._write_chunk([])
            self._assemble()
            self._state.complete = True
            self._state.save(self._state_path)
        self._publish()
        return self._state.counts

    def _begin(self) -> None:
        restart = self._state.overwrite and not self._resume
        earlier = Checkpoint.load(self._state_path) if self._state_path.exists() and not restart else None
        if earlier and self._resume:
            self._continue_from(earlier)
        elif earlier and earlier.counts.notes:
            raise ValueError(
                f"{self._folder} holds an unfinished run of {earlier.counts.notes:,} notes. "
                "Give --resume to go on with it, or --overwrite to start again"
            )
        if not self._state.complete:
            self._check_targets()
        if not (earlier and self._resume):
            self._clear()
            self._state.save(self._state_path)

    def _continue_from(self, earlier: Checkpoint) -> None:
        for name, value in self._state.settings.items():
            if (before := earlier.settings.get(name)) != value:
                raise ValueError(f"{self.path}: the {name} was {before!r}, and is now {value!r}. {_START_AGAIN}")
        least = {self._folder / name: size for name, size in earlier.sizes.items()}
        if self.encoder.format in WHOLE_FILES:
            least = {self._shard(number): 1 for number in range(earlier.chunks)}
        for file, size in least.items():
            if not earlier.complete and (not file.is_file() or file.stat().st_size < size):
                raise ValueError(f"{file} is missing or was cut short. {_START_AGAIN}")
        self._state = replace(earlier, overwrite=earlier.overwrite or self._state.overwrite)
        provenance = replace(self.encoder.provenance, date=earlier.date)
        self.encoder = Encoder(self.encoder.format, provenance, earlier.counts)

    def _targets(self) -> dict[Path, Path]:
        """Each finished file and its final name. The output comes last, so that it is never there alone."""
        manifest = {self._folder / "manifest": manifest_path(self.path)} if self.encoder.format in WITH_MANIFEST else {}
        return manifest | {self._shards if self.encoder.format == "docbin" else self._folder / "body": self.path}

    def _check_targets(self) -> None:
        for target in reversed(self._targets().values()):
            if not target.exists():
                continue
            only_shards = target.is_dir() and all(
                file.suffix == ".spacy" and file.stem.isdigit() and file.is_file() for file in target.iterdir()
            )
            if not target.is_file() and not (self.encoder.format == "docbin" and only_shards):
                raise ValueError(f"{target} exists, and is not an earlier output. Choose another name")
            if not self._state.overwrite:
                finished = ", and no unfinished run is left to resume" if self._resume else ""
                raise ValueError(f"{target} exists{finished}. Give --overwrite to replace it")

    def _shard(self, number: int) -> Path:
        return self._shards / f"{number:06}.{'spacy' if self.encoder.format == 'docbin' else 'parquet'}"

    def _write_chunk(self, chunk: list[Result]) -> None:
        state, first = self._state, not self._state.chunks
        body, manifest = self.encoder.encode(chunk)
        if self.encoder.format in WHOLE_FILES:
            self._shards.mkdir(exist_ok=True)
            write_durably(self._shard(state.chunks), body)
        else:
            body = self.encoder.header * first + body
            # Gzip members can follow one another, so each chunk is one.
            self._append("body", gzip.compress(body, 4, mtime=0) if self.path.suffix.lower() == ".gz" else body)
        if self.encoder.format in WITH_MANIFEST:
            self._append("manifest", MANIFEST_HEADER * first + manifest)
        for _ in range(min(len(chunk), len(self._digests))):
            state.digest = self._digests.popleft()
        state.chunks += 1
        state.save(self._state_path)

    def _append(self, name: str, data: bytes) -> None:
        self._state.sizes[name] = write_durably(self._folder / name, data, self._state.sizes.get(name, 0))

    def _assemble(self) -> None:
        """A Parquet file cannot be added to, so it is made from its shards at the end."""
        if self.encoder.format != "parquet":
            return
        from pyarrow import concat_tables
        from pyarrow.parquet import ParquetFile, ParquetWriter

        body, numbers = self._folder / "body", range(self._state.chunks)
        with body.open("wb") as stream, ParquetWriter(stream, arrow_schema()) as writer:
            for start in numbers[::_CHUNKS_IN_ROW_GROUP]:
                group = numbers[start : start + _CHUNKS_IN_ROW_GROUP]
                writer.write_table(concat_tables(ParquetFile(self._shard(n)).read(use_threads=False) for n in group))
        write_durably(body, b"", body.stat().st_size)

    def _publish(self) -> None:
        moves = {source: target for source, target in self._targets().items() if source.exists()}
        if len(moves) == len(self._targets()):
            self._check_targets()
            if self.path.is_dir():  # Moved aside first, so that a part of it never stands under the name.
                self.path.replace(self._folder / "replaced")
            elif self.encoder.format in (*WITH_MANIFEST, "docbin"):
                self.path.unlink(missing_ok=True)
        for source, target in moves.items():
            source.replace(target)
        self._clear()

    def _clear(self) -> None:
        """Unless the run is complete, the checkpoint goes first, so that it never describes what is gone."""
        if not self._state.complete:
            self._state_path.unlink(missing_ok=True)
        for folder in (self._shards, self._folder / "replaced"):
            shutil.rmtree(folder, ignore_errors=True)
        for name in ("body", "manifest", "checkpoint.new", "checkpoint.json"):
            (self._folder / name).unlink(missing_ok=True)

    def _release(self) -> None:
        self._lock.release()
        if not self._state_path.exists():
            with suppress(OSError):
                (self._folder / "lock").unlink(missing_ok=True)
                self._folder.rmdir()
