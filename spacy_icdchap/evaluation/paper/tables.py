"""The three tables. A row has the figures `published` and `ours`; either is a `reason` where it cannot be had."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from ..metrics import MIN_POSITIVES, Array, Bootstrap, best_threshold, overlap, rounded
from .network import Network
from .notes import PaperNote
from .settings import Settings, TargetCode

Row = dict[str, Any]
Weigh = Callable[[dict[str, float], dict[str, float], str], dict[str, float]]
"""From document frequencies in the chapter and in the rest, and the name of a stage, to weights."""

GATE_STAGE = "influenced"


@dataclass
class Sample:
    """Notes with their answers to one question."""

    notes: Sequence[PaperNote]
    truth: Array

    def where(self, chosen: Array | Sequence[bool]) -> Sample:
        kept = numpy.flatnonzero(chosen).tolist()
        return Sample([self.notes[at] for at in kept], self.truth[kept])

    def split(self, name: str) -> Sample:
        return self.where([note.split == name for note in self.notes])

    def keys(self, text: str) -> list[Array]:
        return [note.keys[text] for note in self.notes]

    def sums(self, weights: dict[str, float]) -> Array:
        # Rounding keeps a sum that is on a threshold from falling to either side with the order of its terms.
        return numpy.round([sum(weights.get(name, 0) for name in note.entities) for note in self.notes], 9)


class Tables:
    """`published` has the filtered and cleaned notes, `ours` every note as it is."""

    def __init__(
        self,
        published: Sequence[PaperNote],
        ours: Sequence[PaperNote],
        weigh: Weigh,
        settings: Settings,
        progress: Callable[[str], None],
    ) -> None:
        self.published, self.ours = (
            Sample(notes, numpy.array([bool(note.codes) for note in notes], dtype=bool)) for notes in (published, ours)
        )
        self.settings, self.progress = settings, progress
        stages = {*settings["weights"]["thresholds"], GATE_STAGE}
        self.published_weights = _fit_weights(self.published, weigh, stages)
        self.our_weights = _fit_weights(self.ours.split("train"), weigh, stages)

    def weight_stages(self) -> list[Row]:
        """Each stage at the paper's thresholds, and then at the one that is best on the valid split."""
        valid, test = self.ours.split("valid"), self.ours.split("test")
        table = []
        for stage, thresholds in self.settings["weights"]["thresholds"].items():
            theirs, ours = self.published_weights[stage], self.our_weights[stage]
            published_sums, sums = self.published.sums(theirs), test.sums(ours)
            for threshold in thresholds:
                table.append(
                    {
                        "stage": stage,
                        "threshold": threshold,
                        "published": _two_class(self.published.truth, published_sums > threshold),
                        "ours": self._positive_class(test.truth, sums, threshold),
                    }
                )
            if (tuned := best_threshold(valid.truth, valid.sums(ours))) is not None:
                figures = self._positive_class(test.truth, sums, tuned)
                table.append({"stage": stage, "threshold": None, "published": None, "ours": figures})
        return table

    def chapter_networks(self) -> list[Row]:
        table = []
        for name, spec in self.settings["chapter_networks"].items():
            self.progress(f"Chapter against the rest: {name}")
            figures = {"published": self._as_published(self.published, spec), "ours": self._our_way(self.ours, spec)}
            table.append({"network": name, **spec, **figures})
        return table

    def code_networks(self, targets: Sequence[TargetCode]) -> list[Row]:
        table = []
        for target in targets:
            published, ours = (_for_code(sample, target) for sample in (self.published, self.ours))
            published, training = (self._subsample(sample, target) for sample in (published, ours.split("train")))
            for name, spec in self.settings["code_networks"].items():
                self.progress(f"Code {target.name}: {name}")
                figures = {
                    "published": self._as_published(published, spec),
                    "ours": self._our_way(ours, spec, training),
                }
                table.append({"code": target.name, "labels": target.prefixes, "network": name, **spec, **figures})
        return table

    def _subsample(self, sample: Sample, target: TargetCode) -> Sample:
        """The code's notes, and some of the chapter's other notes."""
        others = numpy.flatnonzero(~sample.truth & _in_chapter(sample))
        chosen = sample.truth.copy()
        chosen[numpy.random.default_rng(self.settings["training"]["seed"]).permutation(others)[: target.negatives]] = 1
        return sample.where(chosen)

    def _train(self, spec: Settings, train: Sample, valid: Sample) -> Network:
        network = Network(spec, self.settings)
        network.fit(train.keys(spec["text"]), train.truth, valid.keys(spec["text"]), valid.truth)
        return network

    def _as_published(self, sample: Sample, spec: Settings) -> Row:
        train, valid, test = map(sample.split, ("train", "valid", "test"))
        if unfit := _unfit(train, test):
            return unfit
        return _two_class(test.truth, self._train(spec, train, valid).predict(test.keys(spec["text"])) > 0.5)

    def _our_way(self, sample: Sample, spec: Settings, subsampled: Sample | None = None) -> Row:
        """A code's network learns from `subsampled`, and is scored on every test note, behind the chapter's gate."""
        train, valid, test = subsampled or sample.split("train"), sample.split("valid"), sample.split("test")
        if unfit := _unfit(train, test):
            return unfit
        network = self._train(spec, train, valid.where(_in_chapter(valid)) if subsampled else valid)

        def scores_of(part: Sample) -> Array:
            scores = network.predict(part.keys(spec["text"]))
            if subsampled:
                scores[part.sums(self.our_weights[GATE_STAGE]) < self.settings["weights"]["gate"]] = 0
            return scores

        threshold = best_threshold(valid.truth, scores_of(valid)) or 0.5
        return self._positive_class(test.truth, scores_of(test), threshold)

    def _positive_class(self, truth: Array, scores: Array, threshold: float) -> Row:
        if truth.sum() < MIN_POSITIVES:
            return _too_few(truth)
        bootstrap = Bootstrap(len(truth), seed=self.settings["training"]["seed"])
        return bootstrap.binary_scores(overlap(truth, scores >= threshold)) | {
            "notes": len(truth),
            "threshold": rounded(threshold),
            "average_precision": bootstrap.average_precision(truth, scores),
        }


def means_over_codes(table: Sequence[Row]) -> list[Row]:
    """For each network, the means over the codes that have a score."""
    means = []
    for name in dict.fromkeys(row["network"] for row in table):
        mean: Row = {"network": name}
        for way, keys in {
            "published": ("micro_f1", "macro_f1", "constant_micro_f1"),
            "ours": ("f1", "constant_f1"),
        }.items():
            scored = [row[way] for row in table if row["network"] == name and "reason" not in row[way]]
            values = {key: [row[key]["value"] if key == "f1" else row[key] for row in scored] for key in keys}
            mean[way] = {"codes": len(scored)} | {k: rounded(numpy.mean(v)) if v else None for k, v in values.items()}
        means.append(mean)
    return means


def _fit_weights(sample: Sample, weigh: Weigh, stages: Collection[str]) -> dict[str, dict[str, float]]:
    frequencies = []
    for part in (sample.where(sample.truth), sample.where(~sample.truth)):
        counts = Counter(name for note in part.notes for name in note.entities)
        frequencies.append({name: count / len(part.notes) for name, count in sorted(counts.items())})
    return {stage: weigh(frequencies[0], frequencies[1], stage) for stage in stages}


def _in_chapter(sample: Sample) -> Array:
    return numpy.array([bool(note.codes) for note in sample.notes], dtype=bool)


def _for_code(sample: Sample, target: TargetCode) -> Sample:
    truth = [any(code.startswith(target.prefixes) for code in note.codes) for note in sample.notes]
    return Sample(sample.notes, numpy.array(truth, dtype=bool))


def _unscored(truth: Array, reason: str) -> Row:
    return {"notes": len(truth), "labelled": int(truth.sum()), "reason": reason}


def _too_few(truth: Array) -> Row:
    return _unscored(truth, f"under {MIN_POSITIVES} positives" if len(truth) else "no notes")


def _unfit(train: Sample, test: Sample) -> Row | None:
    if test.truth.sum() < MIN_POSITIVES:
        return _too_few(test.truth)
    if train.truth.all() or not train.truth.any():
        return _unscored(test.truth, "the training notes are not of both classes")
    return None


def _two_class(truth: Array, guess: Array) -> Row:
    """The paper's measures. Over two classes micro-F1 is accuracy; a class with no notes and no answers has F1 0."""
    if truth.sum() < MIN_POSITIVES:
        return _too_few(truth)
    right = truth == guess
    f1 = [
        2 * (right & (truth == c)).sum() / max(int((truth == c).sum() + (guess == c).sum()), 1) for c in (True, False)
    ]
    return {
        "notes": len(truth),
        "labelled": int(truth.sum()),
        "positives_right": rounded(right[truth].mean()),
        "negatives_right": None if truth.all() else rounded(right[~truth].mean()),
        "micro_f1": rounded(right.mean()),
        "macro_f1": rounded(numpy.mean(f1)),
        "constant_micro_f1": rounded(max(truth.mean(), 1 - truth.mean())),
    }
