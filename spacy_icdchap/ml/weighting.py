"""Ways to turn the document frequencies of entities into their weights for one chapter."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

STAGES = ("original", "debiased", "influenced")


class Counts(NamedTuple):
    """In how many of the chapter's notes, and of the rest, each entity stands."""

    in_chapter: Mapping[str, float]
    in_rest: Mapping[str, float]
    chapter_notes: float
    rest_notes: float
    native: Callable[[str], bool]  # Whether an entity may belong to the chapter: false for another chapter's codes.
    expert: Collection[str]

    def frequencies(self) -> tuple[dict[str, float], dict[str, float]]:
        sides = (self.in_chapter, self.chapter_notes), (self.in_rest, self.rest_notes)
        inside, outside = ({name: count / max(notes, 1) for name, count in side.items()} for side, notes in sides)
        return inside, outside


class Weights(NamedTuple):
    listed: dict[str, float]
    unseen: float = 0.0  # For a code of the chapter that no training note mentions.


Weighting = Callable[[Counts], Weights]


def paper_weights(
    in_chapter: Mapping[str, float],
    in_rest: Mapping[str, float],
    stage: str = "influenced",
    top: int = 375,
    expert: Collection[str] = (),
    expert_weight: float = 0.5,
    influence: float = 0.1,
) -> dict[str, float]:
    """The published weights, from document frequencies as shares."""
    if stage not in STAGES:
        raise ValueError(f"Unknown weight stage {stage!r}: use one of {', '.join(STAGES)}")
    weights = {name: in_chapter[name] for name in sorted(in_chapter, key=lambda name: (-in_chapter[name], name))[:top]}
    if stage != "original":
        weights = {name: round(weight - in_rest.get(name, 0), 9) for name, weight in weights.items()}
    if stage == "influenced":
        weights = {name: weight * (2 if weight > influence else 1) for name, weight in weights.items()}
        weights |= {name: max(expert_weight, weights.get(name, 0)) for name in expert}
    return {name: weight for name, weight in weights.items() if weight > 0}


def build_paper_weights_v1(
    stage: str = "influenced", top: int = 375, expert_weight: float = 0.5, influence: float = 0.1
) -> Weighting:
    return partial(_paper, stage=stage, top=top, expert_weight=expert_weight, influence=influence)


def _paper(counts: Counts, stage: str, top: int, expert_weight: float, influence: float) -> Weights:
    return Weights(paper_weights(*counts.frequencies(), stage, top, counts.expert, expert_weight, influence))


def build_precision_weights_v1(smoothing: float = 1.5) -> Weighting:
    """Weighs the chapter's own entities by -log(1 - p), so that a sum is the evidence of independent witnesses.

    p is how far an entity raises the chapter above its base rate. It is drawn toward that of the chapter's rare
    entities, as if by `smoothing` more notes.
    """
    return partial(_precision, smoothing=smoothing)


def _precision(counts: Counts, smoothing: float) -> Weights:
    seen = {name: inside + counts.in_rest[name] for name, inside in counts.in_chapter.items() if counts.native(name)}
    rare = [name for name in seen if seen[name] <= 3]
    prior = (sum(counts.in_chapter[name] for name in rare) + 3) / (sum(seen[name] for name in rare) + 5)
    base = min(counts.chapter_notes / max(counts.chapter_notes + counts.rest_notes, 1), prior) / 2

    def weight(inside: float, notes: float) -> float:
        precision = (inside + smoothing * prior) / (notes + smoothing)
        return max(round(math.log((1 - base) / (1 - precision)), 3), 0.0)

    listed = {name: weight(counts.in_chapter[name], notes) for name, notes in seen.items()}
    return Weights(dict.fromkeys(counts.expert, weight(0, 0)) | listed, weight(0, 0))
