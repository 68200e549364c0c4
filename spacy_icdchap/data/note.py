"""A note as read, or the reason that it could not be."""

from dataclasses import dataclass, field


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
