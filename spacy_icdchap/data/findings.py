"""What a conversion found: the size of each split, what was left out and why, and codes that the tables lack."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .note import NoteError

_SHOWN = 10


@dataclass
class Findings:
    """`errors` are bad rows. `remarks` maps a remark to the ids that it is about. None of it quotes a note."""

    system: str = ""
    counts: dict[str, int] = field(default_factory=dict)
    codes: Counter[str] = field(default_factory=Counter)
    unknown_codes: Counter[str] = field(default_factory=Counter)
    errors: list[NoteError] = field(default_factory=list)
    remarks: dict[str, list[str]] = field(default_factory=dict)

    def remark(self, text: str, *ids: str) -> None:
        if ids:
            self.remarks.setdefault(text, []).extend(ids)

    def to_disk(self, path: Path) -> None:
        errors = [asdict(error) for error in self.errors]
        path.write_text(json.dumps(vars(self) | {"errors": errors}, indent=1), encoding="utf-8")

    def lines(self) -> list[str]:
        lines = [f"Error: {error}" for error in self.errors[:_SHOWN]]
        if len(self.errors) > _SHOWN:
            lines.append(f"... and {len(self.errors) - _SHOWN:,} more errors")
        lines += [_listed(text, ids) for text, ids in self.remarks.items()]
        if self.unknown_codes:
            unknown = [code for code, _ in self.unknown_codes.most_common()]
            lines.append(_listed("Codes that the current code set lacks or does not bill, kept", unknown))
        sizes = ", ".join(f"{count:,} {split}" for split, count in self.counts.items())
        labels = f"; {len(self.codes):,} distinct labels" if self.codes else ""
        return [*lines, f"Notes in {self.system}: {sizes}{labels}"]


def _listed(text: str, items: Collection[str]) -> str:
    return f"{text}: {len(items):,} ({', '.join(list(items)[:_SHOWN])}{', ...' * (len(items) > _SHOWN)})"
