"""Finds a note's sections."""

from collections.abc import Mapping, Sequence

from spacy.tokens import Doc, SpanGroup

from ..text.sections import LEFT_OUT, PREAMBLE, SECTIONS, HeadingFinder
from .annotations import Batch, span_over
from .component import Upstream

PAPER = ("history_of_present_illness", "pertinent_results", "hospital_course", "discharge_diagnosis")


class SectionExtractor(Upstream):
    """Sets `doc.spans["sections"]`, which cover the note, and with them `doc._.short_summary`."""

    def __init__(self, name: str, keep: str | Sequence[str], headings: Mapping[str, Sequence[str]]) -> None:
        self.name = name
        self._finder = HeadingFinder(headings)
        known = [*SECTIONS, *(section for section in headings if section not in SECTIONS)]
        presets = {"default": [section for section in known if section not in LEFT_OUT], "paper": PAPER, "all": known}
        if isinstance(keep, str) and keep not in presets:
            raise ValueError(f"keep is {keep!r}. Give a list of sections, or one of {', '.join(presets)}")
        self.keep = frozenset(presets[keep] if isinstance(keep, str) else keep)
        if unknown := sorted(self.keep.difference(known)):
            raise ValueError(f"keep names unknown sections: {', '.join(unknown)}. Choose from {', '.join(known)}")

    def annotate(self, docs: Sequence[Doc]) -> None:
        batch = Batch.of(docs)
        tokens = batch.tokens
        layouts = [[(0, 0, PREAMBLE)] for _ in docs]
        for first, body, section in self._finder.find(tokens, batch.breaks):
            start, layout = int(tokens.start[first]), layouts[tokens.note[first]]
            layout[len(layout) if start else 0 :] = [
                (start, int(tokens.end[body - 1]) if body > first else start, section)
            ]
        for doc, text, layout in zip(docs, tokens.texts, layouts, strict=True):
            ends = [start for start, _, _ in layout[1:]] + [len(text)]
            filled = [bool(text[body:end].strip()) for (_, body, _), end in zip(layout, ends, strict=True)]
            keep_all = not any(full and name in self.keep for full, (_, _, name) in zip(filled, layout, strict=True))
            group = SpanGroup(
                doc, name="sections", attrs={"layout": [[*row, keep_all or row[2] in self.keep] for row in layout]}
            )
            for (start, _, name), end, full in zip(layout, ends, filled, strict=True):
                if full or name != PREAMBLE:
                    group.append(span_over(doc, start, start + len(text[start:end].rstrip()), name))
            doc.spans["sections"] = group
