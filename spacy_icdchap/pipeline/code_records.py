"""Writes the code model's scores into Docs."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from spacy.tokens import Doc

from ..icd import Chapter, CodeSystem
from ..ml.ranker import Scores, sigmoid
from ..text.arrays import rows_of
from ..text.mentions import WHOLE_NOTE
from .proposer import Proposals, Proposer

Record = dict[str, Any]
FAINTER = 2.0  # A mention is evidence if its logit is within this of its code's best.
PEAK_TOKENS = 4  # Shown on each side of the token that a code attends to most.


def new_record(system: CodeSystem, code: str, score: float, assigned: bool, evidence: list[dict[str, Any]]) -> Record:
    description, chapter = _facts(system, code)
    return {
        "code": code,
        "description": description,
        "chapter": chapter,
        "score": score,
        "assigned": assigned,
        "principal": False,
        "rule": None,
        "evidence": evidence,
    }


@lru_cache(2**15)
def _facts(system: CodeSystem, code: str) -> tuple[str, int | None]:
    return system.description(code), system.chapter_of(code)


@cache
def _all_codes(system: CodeSystem, chapter: Chapter) -> list[str]:
    return system.billable_in(chapter)


def write_codes(
    docs: Sequence[Doc], proposals: Proposals, scores: Scores | None, proposer: Proposer, threshold: float
) -> None:
    system, names = proposer.system, proposer.labels.names
    ranked: list[list[Record]] = [[] for _ in docs]
    if scores is not None:
        probability = np.round(sigmoid(scores.logits[:, 1]), 4)
        evidence, notes, codes = _evidence(proposals, scores), proposals.notes, proposals.codes
        order = np.lexsort((codes, -np.round(scores.logits[:, 1], 6)))
        principal: dict[int, tuple[float, Record]] = {}
        for row, note, code, score in rows_of(order, notes[order], codes[order], probability[order]):
            record = new_record(system, names[code], score, score >= threshold, evidence[row])
            ranked[note].append(record)
            if score >= threshold and record["chapter"]:
                claim = round(scores.logits[row, 2] + 2 * np.log(score), 6)
                if note not in principal or claim > principal[note][0]:
                    principal[note] = claim, record
        if len(proposer.chapters) == len(system.chapters):  # One chapter's best code need not be the admission's.
            for _, record in principal.values():
                record["principal"] = True
    listed = []
    if len(proposer.chapters) == 1:
        listed = sorted({*_all_codes(system, proposer.chapters[0]), *filter(proposer.wants, proposer.labels.trained)})
    for doc, records in zip(docs, ranked, strict=True):
        doc._.codes = records
        doc.cats = doc.cats | dict.fromkeys(listed, 0.0) | {record["code"]: record["score"] for record in records}


def _evidence(proposals: Proposals, scores: Scores) -> list[list[dict[str, Any]]]:
    """Each candidate's spans, best first."""
    reading, mentions, inputs = proposals.reading, proposals.mentions, proposals.inputs
    assert inputs is not None
    tokens, candidate = reading.tokens, inputs.candidate
    first, last = mentions.first.copy(), mentions.last.copy()
    if len(inputs.attended):
        peaks = np.zeros(len(proposals.codes), np.intp)
        peaks[inputs.attended] = proposals.places[scores.peaks]
        rows = np.flatnonzero(mentions.origin == WHOLE_NOTE)
        peak = peaks[candidate[rows]]
        first[rows] = np.maximum(peak - PEAK_TOKENS, np.searchsorted(reading.sentence, reading.sentence[peak]))
        last[rows] = np.minimum(
            peak + PEAK_TOKENS, np.searchsorted(reading.sentence, reading.sentence[peak], "right") - 1
        )
    logits = np.round(scores.mentions, 6)
    order = np.lexsort((-logits, candidate))
    best = logits[order][np.searchsorted(candidate, candidate)]
    order = order[(logits[order] == best) | (logits[order] >= best - FAINTER) & (best > -FAINTER)]
    spans = [candidate[order], tokens.note[first[order]], tokens.start[first[order]], tokens.end[last[order]]]
    evidence: list[list[dict[str, Any]]] = [[] for _ in proposals.codes]
    for row, note, start, end in rows_of(*spans):
        shown = evidence[row]
        if not shown or all(end <= span["start"] or span["end"] <= start for span in shown):
            shown.append({"start": start, "end": end, "text": tokens.texts[note][start:end]})
    return evidence
