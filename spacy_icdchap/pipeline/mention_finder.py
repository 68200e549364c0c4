"""Lists the conditions that a note mentions."""

from collections.abc import Sequence

import numpy as np
from spacy.tokens import Doc

from ..icd import CodeSystem
from ..text.arrays import rows_of
from ..text.mentions import ASSERTIONS
from .annotations import Batch
from .component import Component


class MentionFinder(Component):
    """Sets `doc._.mentions`: each whole term with its first code and its assertion, in any chapter."""

    def __init__(self, name: str, system: CodeSystem) -> None:
        self.name, self.system = name, system

    def annotate(self, docs: Sequence[Doc]) -> None:
        reading, mentions = Batch.of(docs).read(self.system.name)
        tokens, codes, rows = reading.tokens, self.system.codes, mentions.distinct_plain()
        first, last = mentions.first[rows], mentions.last[rows]
        columns = tokens.start[first], tokens.end[last], mentions.code[rows], mentions.assertion[rows]
        listed = [
            {"start": start, "end": end, "code": codes[code], "assertion": ASSERTIONS[assertion]}
            for start, end, code, assertion in rows_of(*columns)
        ]
        bounds = np.searchsorted(first, tokens.bounds).tolist()
        for doc, low, high in zip(docs, bounds, bounds[1:], strict=False):
            doc._.mentions = listed[low:high]
