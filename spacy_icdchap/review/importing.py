"""Codes notes and puts them in a review file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy.vocab import Vocab

from ..coding import BATCH_CHARACTERS, BATCH_NOTES, code_notes, provenance_of
from ..data.checkpoint import digest_folder
from ..data.docbin_shards import unpack_doc
from ..data.note import Note, NoteError, batch_notes
from ..data.result import Result, error_result
from ..loading import load, locate, system_of
from .store import Pipeline, Store

DEMO_NOTES = Path(__file__).with_name("demo.jsonl")
_CLASH = "another note is stored under this id, and was kept. Give this one its own id, as with --id-column"


class Importer:
    """`counts` says how many notes were added, recoded or unchanged, and how many failed."""

    def __init__(self, model: str) -> None:
        self.nlp, folder = load(model), locate(model).resolve()
        self.counts: Counter[str] = Counter()
        scorer: Any = self.nlp.get_pipe("chapter_entity_scorer")
        self.pipeline = Pipeline(
            fingerprint=digest_folder(folder),
            source=str(folder) if folder.is_relative_to(Path(model).resolve()) else model,
            name=provenance_of(self.nlp).pipeline,
            system=system_of(self.nlp).name,
            bands={str(number): dict(edges) for number, edges in scorer.bands.items()},
        )

    def run(self, store: Store, notes: Iterable[Note | NoteError], n_process: int = 1) -> Iterator[Result]:
        """Each new result or error, once it is on the disk. Notes that need no coding are passed over."""
        key = store.register(self.pipeline)
        results = code_notes(self.nlp, self._uncoded(store, notes, key), n_process=n_process, with_docs=True)
        for batch in batch_notes(results, BATCH_NOTES, BATCH_CHARACTERS, lambda result: result.note):
            suggested = [(result.note, suggestion_of(result)) for result in batch if isinstance(result.note, Note)]
            outcomes = iter(store.add(suggested, key))
            for result in batch:
                outcome = next(outcomes) if isinstance(result.note, Note) else "failed"
                if outcome == "clash":
                    outcome = "failed"
                    result = error_result(NoteError(result.note.id, _CLASH, result.note.place), self.pipeline.system)
                self.counts[outcome] += 1
                yield result

    def _uncoded(self, store: Store, notes: Iterable[Note | NoteError], key: int) -> Iterator[Note | NoteError]:
        for note in notes:
            if isinstance(note, Note) and store.outcome(note, key) == "unchanged":
                self.counts["unchanged"] += 1
            else:
                yield note


def suggestion_of(result: Result) -> dict[str, Any]:
    """The record, with offsets for quotations, and what the page draws on the text."""
    assert result.doc is not None
    doc = unpack_doc(result.doc, Vocab())
    mentions = {(m["start"], m["end"], m["assertion"]) for m in doc._.mentions or () if m["assertion"] != "present"}
    layout = doc.spans["sections"].attrs.get("layout", ()) if "sections" in doc.spans else ()
    return {
        "codes": [
            {**entry, "evidence": [[span["start"], span["end"]] for span in entry["evidence"]]}
            for entry in result.record["codes"]
        ],
        "chapters": result.record["chapters"],
        "sections": [(start, body, name) for start, body, name, _ in layout],
        "mentions": sorted(mentions),
    }
