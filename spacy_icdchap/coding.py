"""The one path from notes to records, behind the command line, DataFrames, Spark and HTTP.

for result in code_notes(nlp, [Note("1", "Discharge Diagnosis: anemia")]):
    result.record  # {id, system, codes, chapters}, with `error` and `place` if it could not be coded
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from functools import cache
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from threadpoolctl import ThreadpoolController

from .data.docbin_shards import pack_doc
from .data.note import Note, NoteError, batch_notes
from .data.result import Provenance, Record, Result, error_result
from .loading import system_of

WORTH_REVIEW = 0.2
BATCH_NOTES = 128
BATCH_CHARACTERS = 200_000

# Inside a memory zone spaCy forgets each new word, and must make its entry again in the next batch. So the first
# words are kept for good, which covers most running text, and zones begin once the vocabulary has this many.
KEPT_WORDS = 30_000

# A record and its serialised Doc, or why the note has neither. Workers send these, and never the text.
_Outcome = tuple[Record, bytes | None] | str


def code_notes(
    nlp: Language,
    notes: Iterable[Note | NoteError],
    top: int | None = None,
    *,
    n_process: int = 1,
    with_docs: bool = False,
) -> Iterator[Result]:
    """One result for each note, in order, in flat memory. A note that cannot be coded gives an error record."""
    check_top(top)
    if n_process < 1:
        raise ValueError(f"n_process must be 1 or more; got {n_process}")
    batches = batch_notes((check_size(nlp, note) for note in notes), BATCH_NOTES, BATCH_CHARACTERS)
    if n_process == 1:
        coded: Iterable[Any] = ((batch, _code_batch(nlp, batch, top, with_docs)) for batch in batches)
    else:
        coded = _code_in_processes(nlp, batches, top, with_docs, n_process)
    return _results(coded, system_of(nlp).name)


def check_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise ValueError(f"top must be 1 or more; got {top}")


def check_size(nlp: Language, note: Note | NoteError) -> Note | NoteError:
    if isinstance(note, Note) and len(note.text) > nlp.max_length:
        problem = f"the note is longer than the limit of {nlp.max_length:,} characters. Give each note by itself"
        return NoteError(note.id, problem, note.place)
    return note


def select_codes(codes: Sequence[dict[str, Any]], top: int | None = None) -> list[dict[str, Any]]:
    """The best `top`; by default those that are assigned, worth review, or withheld by a rule."""
    if top is not None:
        return list(codes[:top])
    return [entry for entry in codes if entry["assigned"] or entry["score"] >= WORTH_REVIEW or entry["rule"]]


def record_of(doc: Doc, note_id: str, system: str, top: int | None = None) -> Record:
    codes = select_codes(doc._.codes, top)
    return {"id": note_id, "system": system, "codes": codes, "chapters": doc._.chapters}


def provenance_of(nlp: Language) -> Provenance:
    return Provenance(f"{nlp.meta['lang']}_{nlp.meta['name']} {nlp.meta['version']}")


def _results(coded: Iterable[tuple[list[Note | NoteError], list[_Outcome]]], system: str) -> Iterator[Result]:
    for batch, outcomes in coded:
        remaining = iter(outcomes)
        for note in batch:
            if isinstance(note, NoteError):
                yield error_result(note, system)
            elif isinstance(outcome := next(remaining), str):
                yield error_result(NoteError(note.id, outcome, note.place), system)
            else:
                yield Result(note, *outcome)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _code_batch(nlp: Language, batch: Sequence[Note | NoteError], top: int | None, with_docs: bool) -> list[_Outcome]:
    notes = [note for note in batch if isinstance(note, Note)]
    zone = nlp.memory_zone() if len(nlp.vocab) > KEPT_WORDS else nullcontext()
    # The matrices are small, so more BLAS threads only cost time.
    with _thread_pools().limit(limits=1, user_api="blas"), zone:
        return _code_or_isolate(nlp, notes, top, with_docs)


def _code_or_isolate(nlp: Language, notes: list[Note], top: int | None, with_docs: bool) -> list[_Outcome]:
    system = system_of(nlp).name
    try:
        docs = nlp.pipe([note.text for note in notes], batch_size=BATCH_NOTES)
        return [
            (record_of(doc, note.id, system, top), pack_doc(doc) if with_docs else None)
            for note, doc in zip(notes, docs, strict=True)
        ]
    except MemoryError, OSError:
        raise
    except Exception as error:
        if len(notes) != 1:
            return [outcome for note in notes for outcome in _code_or_isolate(nlp, [note], top, with_docs)]
        # The exception's own message may quote the note.
        return [f"the pipeline raised {type(error).__name__}. Call nlp(text) on this note to see the traceback"]


def _code_in_processes(
    nlp: Language, batches: Iterable[list[Note | NoteError]], top: int | None, with_docs: bool, n_process: int
) -> Iterator[tuple[list[Note | NoteError], list[_Outcome]]]:
    pool = ProcessPoolExecutor(n_process, initializer=_start_worker, initargs=(nlp,))
    waiting: deque[tuple[list[Note | NoteError], Future[list[_Outcome]]]] = deque()
    try:
        _start_pool(pool)
        for batch in batches:
            waiting.append((batch, _submit(pool, _code_in_worker, batch, top, with_docs)))
            if len(waiting) > 3 * n_process:
                batch, future = waiting.popleft()
                yield batch, future.result()
        for batch, future in waiting:
            yield batch, future.result()
    except BrokenProcessPool:
        raise ChildProcessError("A worker process was killed, perhaps for want of memory. Use fewer") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_pool(pool: ProcessPoolExecutor) -> None:
    """Starts one worker before any note is read, which tells a script that cannot have workers from one that dies."""
    try:
        _submit(pool, int).result()
    except BrokenProcessPool:
        raise ChildProcessError(
            "A worker process could not start. Workers import your script and any component of your own, so keep "
            'those in files, and put the script\'s work under `if __name__ == "__main__":`. Or use one process'
        ) from None


def _submit[T](pool: ProcessPoolExecutor, function: Callable[..., T], *arguments: object) -> Future[T]:
    try:
        return pool.submit(function, *arguments)
    except ConnectionError, EOFError:  # A new worker ended while the pipeline was being sent to it.
        raise BrokenProcessPool from None


_worker_nlp: Language


def _start_worker(nlp: Language) -> None:
    global _worker_nlp
    _worker_nlp = nlp
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers would wait for ever after `kill -9` of the command."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _code_in_worker(batch: list[Note | NoteError], top: int | None, with_docs: bool) -> list[_Outcome]:
    return _code_batch(_worker_nlp, batch, top, with_docs)
