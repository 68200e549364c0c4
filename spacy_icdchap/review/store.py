"""Notes, suggestions and decisions in one review file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, Self

from ..data.note import Note
from ..icd.system import CodeSystem, get_system
from .actions import Action, Refused, Undo
from .database import Database
from .queue import place
from .sheet import Changes, Sheet

Outcome = Literal["added", "recoded", "unchanged", "clash"]


class NoSuchNote(LookupError):
    pass


class Conflict(Exception):
    """The note changed after the coder last saw it."""


@dataclass(frozen=True)
class Pipeline:
    """`source` is what loads it again. `bands` are the chapter scorer's, by chapter number as text."""

    fingerprint: str
    source: str
    name: str
    system: str
    bands: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Decision:
    key: int
    who: str
    at: str
    label: str
    changes: Changes
    undoes: int | None


@dataclass(frozen=True)
class StoredNote:
    """`revision` grows with each decision and each new suggestion."""

    key: int
    revision: int
    note: Note
    pipeline: Pipeline
    suggestion: dict[str, Any]
    history: list[Decision]

    @cached_property
    def standing(self) -> list[Decision]:
        """The decisions that have not been undone."""
        undone = {decision.undoes for decision in self.history}
        return [decision for decision in self.history if decision.undoes is None and decision.key not in undone]

    @cached_property
    def sheet(self) -> Sheet:
        changes = (decision.changes for decision in self.standing)
        return Sheet(get_system(self.pipeline.system), self.suggestion, changes)


class Store(Database):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _last_pipeline(self) -> Pipeline | None:
        with self.reading() as connection:
            found = connection.execute(
                "SELECT * FROM pipelines WHERE EXISTS (SELECT 1 FROM notes) ORDER BY used_at DESC"
            )
            return next(map(_pipeline_of, found), None)

    def last_model(self) -> str | None:
        """The name or path of the pipeline that last coded notes here."""
        return pipeline.source if (pipeline := self._last_pipeline()) else None

    def remove_if_empty(self) -> None:
        """Closes the file. An import that failed before its first note should leave none behind."""
        empty = self._last_pipeline() is None
        self.close()
        if empty:
            self.path.unlink()

    @cached_property
    def system(self) -> CodeSystem:
        if pipeline := self._last_pipeline():
            return get_system(pipeline.system)
        raise ValueError(f"{self.path} holds no notes. Import some with `icdchap review NOTES`")

    def register(self, pipeline: Pipeline) -> int:
        """The key under which a pipeline's suggestions are stored. A file keeps to one code system."""
        with self.writing() as connection:
            connection.execute("DELETE FROM pipelines WHERE NOT EXISTS (SELECT 1 FROM notes)")
            if other := connection.execute("SELECT * FROM pipelines WHERE system != ?", [pipeline.system]).fetchone():
                raise ValueError(
                    f"{self.path} is coded in {other['system']}, and the pipeline codes {pipeline.system}. "
                    "Choose another --model, or another file with --store"
                )
            return connection.execute(
                "INSERT INTO pipelines VALUES (NULL, :fingerprint, :source, :name, :system, :bands, :now) "
                "ON CONFLICT (fingerprint) DO UPDATE SET source = :source, used_at = :now RETURNING key",
                vars(pipeline) | {"bands": json.dumps(pipeline.bands), "now": datetime.now(UTC).isoformat()},
            ).fetchone()[0]

    def outcome(self, note: Note, pipeline: int) -> Outcome:
        """What `add` would do with the note, so that only those that need it are coded."""
        with self.reading() as connection:
            return _outcome(connection, note, pipeline)[0]

    def add(self, suggested: Iterable[tuple[Note, dict[str, Any]]], pipeline: int) -> list[Outcome]:
        """Stores notes with their suggestions, all or none.

        A finished note keeps the suggestion that its coder saw. A stored text is never replaced, since
        decisions point into it: another text under the same id is a `clash`.
        """
        outcomes = []
        with self.writing() as connection:
            for note, suggestion in suggested:
                outcome, key = _outcome(connection, note, pipeline)
                outcomes.append(outcome)
                if outcome == "added":
                    key = connection.execute(
                        "INSERT INTO notes (id, patient, admission, pipeline) VALUES (?, ?, ?, ?) RETURNING key",
                        [note.id, note.patient, note.admission, pipeline],
                    ).fetchone()[0]
                    connection.execute("INSERT INTO texts VALUES (?, ?)", [key, note.text])
                    connection.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [key, note.text])
                if outcome in ("added", "recoded"):
                    connection.execute("UPDATE notes SET pipeline = ? WHERE key = ?", [pipeline, key])
                    connection.execute("REPLACE INTO suggestions VALUES (?, ?)", [key, _to_json(suggestion)])
                    _place(connection, key)
        return outcomes

    def get(self, key: int) -> StoredNote:
        with self.reading() as connection:
            return _load(connection, key)

    def notes(self, finished: bool | None = None) -> Iterator[StoredNote]:
        """In order of import: the finished notes, the others, or all. Each is read as it stands when its turn comes."""
        with self.reading() as connection:
            found = connection.execute(
                "SELECT key FROM notes WHERE ?1 IS NULL OR (status = 'finished') = ?1 ORDER BY key", [finished]
            ).fetchall()
        for (key,) in found:
            stored = self.get(key)
            if finished in (None, stored.sheet.status == "finished"):
                yield stored

    def decide(self, key: int, revision: int, who: str, action: Action) -> StoredNote:
        """Appends a decision, which is on the disk when this returns. `revision` is the one that the coder saw."""
        with self.writing() as connection:
            stored = _load(connection, key)
            if stored.revision != revision:
                raise Conflict(
                    "The note got other decisions or new suggestions while you had it open. Look at it again."
                )
            changes: Changes = {}
            undoes = None
            if not isinstance(action, Undo):
                label, changes = action.resolve(stored.sheet, len(stored.note.text))
            elif stored.standing:
                label, undoes = f"Undid: {stored.standing[-1].label}", stored.standing[-1].key
            else:
                raise Refused("There is nothing to undo")
            connection.execute(
                "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                [key, who, datetime.now(UTC).isoformat(timespec="seconds"), label, _to_json(changes), undoes],
            )
            _place(connection, key)
            return _load(connection, key)


def _to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _pipeline_of(row: sqlite3.Row) -> Pipeline:
    return Pipeline(row["fingerprint"], row["source"], row["name"], row["system"], json.loads(row["bands"]))


def _outcome(connection: sqlite3.Connection, note: Note, pipeline: int) -> tuple[Outcome, int]:
    row = connection.execute(
        "SELECT key, pipeline, status, text, patient FROM notes JOIN texts USING (key) WHERE id = ?", [note.id]
    ).fetchone()
    if row is None:
        return "added", 0
    other_patient = None not in (note.patient, row["patient"]) and note.patient != row["patient"]
    if row["text"] != note.text or other_patient:
        return "clash", row["key"]
    return "unchanged" if row["pipeline"] == pipeline or row["status"] == "finished" else "recoded", row["key"]


def _place(connection: sqlite3.Connection, key: int) -> None:
    stored = _load(connection, key)
    finisher = stored.standing[-1].who if stored.sheet.status == "finished" else None
    place(connection, key, stored.sheet, stored.pipeline.bands, finisher)


def _load(connection: sqlite3.Connection, key: int) -> StoredNote:
    row = connection.execute(
        "SELECT * FROM notes JOIN texts USING (key) JOIN suggestions USING (key) "
        "JOIN pipelines ON pipelines.key = pipeline WHERE notes.key = ?",
        [key],
    ).fetchone()
    if row is None:
        raise NoSuchNote(f"There is no note number {key}")
    decisions = connection.execute("SELECT * FROM decisions WHERE note = ? ORDER BY key", [key])
    history = [
        Decision(d["key"], d["who"], d["at"], d["label"], json.loads(d["changes"]), d["undoes"]) for d in decisions
    ]
    note = Note(row["id"], row["text"], row["patient"], row["admission"], f"note {key}")
    return StoredNote(key, row["revision"], note, _pipeline_of(row), json.loads(row["suggestion"]), history)
