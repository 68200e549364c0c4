"""The model-written discharge summaries in the repository's assets/notes, labelled in both code systems."""

from collections.abc import Iterator
from pathlib import Path

import srsly

from ...icd import get_system
from ..corpus import LabelledNote, locate_quotes

FOLDER = Path("assets/notes")


def read_bundled(system: str, folder: Path | None = None) -> Iterator[LabelledNote]:
    """A note's first code is its principal diagnosis."""
    folder = folder or FOLDER
    files = sorted(folder.glob("*.jsonl"))
    if not files:
        raise FileNotFoundError(
            f"{folder} holds no bundled notes. Run this in a clone of the project, or give --folder"
        )
    for file in files:
        for note in srsly.read_jsonl(file):
            quotes = [(get_system(system).normalise(label["code"]), label["evidence"]) for label in note[system]]
            codes = [code for code, _ in quotes]
            evidence = locate_quotes(note["text"], quotes)
            yield LabelledNote(
                note["id"], note["text"], note["patient"], system, codes, next(iter(codes), None), evidence
            )
