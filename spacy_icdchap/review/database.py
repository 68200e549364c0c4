"""The review file: its schema, its version, its permissions and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"ICDR")
_WAIT_SECONDS = 20

# The columns of `notes` from `status` on follow from the suggestion and the decisions. Sets of chapters are bit masks.
# The index `queue` holds all that the filters read, so that one pass over it gives any view of the queue, in order.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS pipelines (
    key INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE, source TEXT NOT NULL, name TEXT NOT NULL,
    system TEXT NOT NULL, bands TEXT NOT NULL, used_at TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS notes (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, patient TEXT, admission TEXT,
    pipeline INTEGER NOT NULL REFERENCES pipelines, revision INTEGER NOT NULL DEFAULT 0,
    status TEXT, band TEXT, priority REAL, covered INTEGER, in_review INTEGER, in_accept INTEGER, predicted INTEGER,
    coded INTEGER, kept INTEGER, removed INTEGER, added INTEGER, finisher TEXT, codes TEXT
);
CREATE INDEX IF NOT EXISTS queue ON notes (
    priority DESC, key, status, band, in_review, in_accept, coded, id, patient, admission, codes
);
CREATE INDEX IF NOT EXISTS notes_by_status ON notes (status);
CREATE TABLE IF NOT EXISTS texts (key INTEGER PRIMARY KEY REFERENCES notes, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS suggestions (key INTEGER PRIMARY KEY REFERENCES notes, suggestion TEXT NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    text, content=texts, content_rowid=key, columnsize=0, prefix='3 4'
);
CREATE TABLE IF NOT EXISTS decisions (
    key INTEGER PRIMARY KEY, note INTEGER NOT NULL REFERENCES notes, who TEXT NOT NULL, at TEXT NOT NULL,
    label TEXT NOT NULL, changes TEXT NOT NULL, undoes INTEGER REFERENCES decisions
);
CREATE INDEX IF NOT EXISTS decisions_of_note ON decisions (note);
CREATE TRIGGER IF NOT EXISTS no_update BEFORE UPDATE ON decisions
    BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END;
CREATE TRIGGER IF NOT EXISTS no_delete BEFORE DELETE ON decisions
    BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class StorageError(OSError):
    """The file cannot be read or written: the disk is full, say. The transaction left no trace."""


class Database:
    """Each transaction has its own connection, so threads and processes can share the file."""

    def __init__(self, path: Path | str, create: bool = False) -> None:
        self.path = Path(path)
        self.files = tuple(Path(f"{self.path.resolve()}{suffix}") for suffix in ("", "-wal", "-shm"))
        if not self.path.exists():
            if not create:
                raise FileNotFoundError(
                    f"{path} does not exist. Start it with `icdchap review NOTES`, or name another file with --store"
                )
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._writer = threading.Lock()
        with self._reporting():
            # While this connection is open, SQLite keeps its write-ahead log rather than rebuild it at each request.
            self._anchor = self._connect()
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def _prepare(self) -> None:
        application, version, tables = self._anchor.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise ValueError(f"{self.path} is a database, but not a review file. Name another file with --store")
        if version > SCHEMA_VERSION:
            raise ValueError(
                f"{self.path} has schema version {version}; this version reads {SCHEMA_VERSION}. Upgrade spacy-icdchap"
            )
        for file in self.files:
            if file.exists() and file.stat().st_mode & 0o077:
                file.chmod(0o600)
        if not tables:
            self._anchor.execute("PRAGMA journal_mode = WAL")
            self._anchor.executescript(_SCHEMA)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        # FULL: a commit is on the disk when it returns. MEMORY: no note text goes to the system's temporary folder.
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")
        return connection

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", None) == "SQLITE_NOTADB":
                raise ValueError(f"{self.path} is not a review file. Name another file with --store") from None
            raise StorageError(f"{self.path}: {error}") from None

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        with self._reporting(), closing(self._connect()) as connection:
            connection.execute(f"BEGIN {kind}")
            yield connection
            connection.execute("COMMIT")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the file, which holds up no writer."""
        with self._transaction("DEFERRED") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._writer, self._transaction("IMMEDIATE") as connection:
            yield connection

    def close(self) -> None:
        self._anchor.close()
