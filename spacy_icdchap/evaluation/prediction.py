"""What is scored of a coded note."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..data.docbin_shards import unpack_doc

DIAGNOSIS_SECTION = "discharge_diagnosis"
_NO_DIAGNOSIS = ("negated", "hypothetical", "family")


@dataclass(frozen=True)
class Prediction:
    """`codes` is ranked, and each has `code`, `score`, `assigned` and perhaps `principal`, as `icdchap code` writes.

    `sums` maps chapter numbers to sums. `listed` has the codes mentioned, those of the discharge diagnosis first.
    """

    codes: Sequence[Mapping[str, Any]]
    sums: Mapping[int, float] = field(default_factory=dict)
    listed: Sequence[str] = ()

    @classmethod
    def from_record(cls, record: Mapping[str, Any], packed_doc: bytes | None = None) -> Prediction:
        """From a line of `icdchap code`. The first listed diagnosis needs the Doc too."""
        sums = {chapter["number"]: chapter["sum"] for chapter in record.get("chapters", ())}
        if packed_doc is None:
            return cls(record["codes"], sums)
        return cls(record["codes"], sums, _listed(unpack_doc(packed_doc, Vocab())))


def _listed(doc: Doc) -> list[str]:
    """Of mentions that start together the longest comes first, and then the one whose code ranks best."""
    sections = [(s.start_char, s.end_char) for s in doc.spans.get("sections", ()) if s.label_ == DIAGNOSIS_SECTION]
    ranks = {entry["code"]: rank for rank, entry in enumerate(doc._.codes or ())}

    def place(mention: Mapping[str, Any]) -> tuple[int, ...]:
        elsewhere = not any(start <= mention["start"] < end for start, end in sections)
        return elsewhere, mention["start"], -mention["end"], ranks.get(mention["code"], len(ranks))

    mentions = (mention for mention in doc._.mentions or () if mention["assertion"] not in _NO_DIAGNOSIS)
    return list(dict.fromkeys(mention["code"] for mention in sorted(mentions, key=place)))
