"""A note as read, or the reason that it could not be."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

ENTERED_IN_ERROR = "the note is marked as entered in error, so it was not coded"


@dataclass(frozen=True)
class Note:
    """`category` is MIMIC-III's CATEGORY, MIMIC-IV's note_type, or the like."""

    id: str
    text: str = field(repr=False)
    patient: str | None = None
    admission: str | None = None
    place: str = ""
    category: str | None = None


@dataclass(frozen=True)
class NoteError:
    """Stands in for a note that cannot be coded. `id` is None where it could not be read."""

    id: str | None
    message: str
    place: str

    def __str__(self) -> str:
        note = "" if self.id is None else f" (id {self.id!r})"
        return f"{self.place}{note}: {self.message}"


def batch_notes[Item](
    items: Iterable[Item], most: int, characters: int, note_of: Callable[[Item], Any] = lambda item: item
) -> Iterator[list[Item]]:
    """Lists that end at `most` items, or with the note that takes them to `characters`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += len(note.text) if isinstance(note := note_of(item), Note) else 0
        if len(batch) == most or size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
