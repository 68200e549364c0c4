"""Proposes each note's candidate codes, and keeps the record of how such proposals did in training."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc

from ..icd import Chapter, CodeSystem
from ..ml.ranker import Candidates
from ..ml.tally import ALL_FOLDS, Tally
from ..text import tokens as flag
from ..text.arrays import Array, mix, rows_of, run_starts
from ..text.mentions import LABEL, LEARNED, PAST, WHOLE_NOTE, Mentions
from ..text.reading import Reading
from .annotations import Batch
from .candidates import assemble, choose_mentions
from .component import Answers, folds_of
from .features import STRICT, describe, label_keys, tally_keys
from .labels import Labels
from .learned_terms import LearnedTerms
from .targets import Targets

MINED_NOTES = 2_000  # Terms are learned from the first this many training notes,
TALLIED_NOTES = 6_000  # and proposals counted in this many.
LARGE_CORPUS = 1_500  # From this many notes, a code gets attention over the whole note
OFTEN_UNNAMED = 15  # if no term names it in about this many of its notes.
GATED_COVERAGE = 0.8
FORGOTTEN = 0.2

Batches = Callable[[int], Iterable[tuple[list[Doc], list[Answers]]]]


class Proposals(NamedTuple):
    reading: Reading
    mentions: Mentions  # Those that the model reads
    inputs: Candidates | None  # None if there is no candidate
    places: Array  # The batch's token for each of the model's
    notes: Array  # This and the rest: for each candidate
    codes: Array
    unnamed: Array
    sure: Array
    targets: Targets | None  # In training


class Proposer:
    def __init__(
        self,
        system: CodeSystem,
        chapters: Sequence[Chapter],
        read: str,
        gate: bool,
        learn_terms: bool,
        note_attention: str,
        segment_tokens: int | None,
    ) -> None:
        if read not in ("note", "short_summary"):
            raise ValueError(f"read is {read!r}. Set it to 'note' or 'short_summary'")
        if note_attention not in ("auto", "always", "never"):
            raise ValueError(f"note_attention is {note_attention!r}. Set it to 'auto', 'always' or 'never'")
        self.system, self.chapters, self.read, self.gate = system, chapters, read, gate
        self.learn_terms, self.note_attention, self.segment_tokens = learn_terms, note_attention, segment_tokens
        self.before_rules = False  # Whether coding rules follow the model
        self.from_dict(None)

    def to_dict(self) -> dict[str, Any]:
        return {
            "labels": self.labels.trained,
            "attended": self.attended,
            "terms": self.terms.to_dict(),
            "tally": self.tally.to_dict(),
        }

    def from_dict(self, state: dict[str, Any] | None) -> None:
        """None forgets everything."""
        self.labels = Labels(self.system, self.chapters, state["labels"] if state else [])
        self.terms = LearnedTerms(self.labels, state["terms"] if state else None)
        self.tally = Tally.from_dict(state["tally"]) if state else Tally()
        self._attend_to(state["attended"] if state else [])

    def _attend_to(self, codes: list[str]) -> None:
        self.attended = codes
        self._attended = np.array([self.labels.number(code) for code in codes], np.int64)
        self._attention_rows = np.full(len(self.labels.names) * bool(codes), -1)
        self._attention_rows[self._attended] = np.arange(len(codes))

    def wants(self, code: str) -> bool:
        return len(self.chapters) == len(self.system.chapters) or any(
            self.system.chapter_of(code) == c.number for c in self.chapters
        )

    def _named(self, docs: Sequence[Doc]) -> tuple[Reading, Mentions]:
        """The mentions of the terminologies, and the same for the labels that stand for their codes."""
        reading, mentions = Batch.of(docs).read(self.system.name)
        rows, codes = self.labels.aliases(mentions.code)
        return reading, mentions.join(mentions.take(rows).replace(code=codes, origin=np.full(len(rows), LABEL)))

    def _gather(self, docs: Sequence[Doc], folds: Array) -> tuple[Reading, Mentions, Array]:
        """Every mention that may lead to a code, and the chapter sums as [note, chapter]."""
        reading, mentions = self._named(docs)
        mentions = mentions.join(self.terms.find(reading, mentions, folds))
        sums = np.zeros((len(docs), len(self.system.chapters) + 1))
        for note, doc in enumerate(docs):
            for chapter in doc._.chapters:
                sums[note, chapter["number"]] = chapter["sum"]
        kept = self.labels.wanted[mentions.code] & (reading.kept[mentions.first] | (self.read == "note"))
        if self.gate:  # Where the chapter stage found nothing, a loose match is not worth the model's time.
            loose = (mentions.origin != LEARNED) & (
                (mentions.coverage < GATED_COVERAGE) | (mentions.gap + mentions.commas > 2)
            )
            kept &= ~loose | (sums[reading.tokens.note[mentions.first], self.labels.chapters[mentions.code]] > 0)
        return reading, mentions.take(kept), sums

    def _targets(self, reading: Reading, mentions: Mentions, answers: Sequence[Answers]) -> Targets:
        return Targets(self.labels, reading, mentions, answers, self.before_rules)

    def propose(self, docs: Sequence[Doc], answers: Sequence[Answers] = (), rates: Array | None = None) -> Proposals:
        """Training notes come with `answers`, and are proposed for by the records of the other folds.

        `rates` gives each label the share of its wrong candidates to keep, among those that no term names.
        """
        folds = folds_of(answers) if answers else np.full(len(docs), ALL_FOLDS)
        reading, mentions, sums = self._gather(docs, folds)
        targets = self._targets(reading, mentions, answers) if answers else None
        if self.attended:
            mentions = mentions.join(self._unnamed(reading, mentions, targets, rates))
        if not len(mentions):
            none = mentions.first
            return Proposals(reading, mentions, None, none, none, none, none, none, targets)
        mentions, candidate, counts = choose_mentions(reading, mentions)
        # In training, some candidates are shown as if never seen: most of the code set never is.
        remembered = np.random.random(candidate[-1] + 1)[candidate] >= FORGOTTEN if targets else np.ones(1)
        features = describe(reading, mentions, self.labels, self.tally, folds, counts, sums, remembered)
        rows = self._attention_rows if self.attended else None
        inputs, places = assemble(
            reading, mentions, candidate, features, self.labels, rows, self.segment_tokens, self.read == "note"
        )
        heads = np.flatnonzero(run_starts(candidate))
        notes = reading.tokens.note[mentions.first[heads]]
        return Proposals(
            reading,
            mentions,
            inputs,
            places,
            notes,
            mentions.code[heads],
            mentions.origin[heads] == WHOLE_NOTE,
            mentions.sure[heads],
            targets,
        )

    def _unnamed(self, reading: Reading, mentions: Mentions, targets: Targets | None, rates: Array | None) -> Mentions:
        """A stand-in mention, at the note's first word, for each attended code that has none."""
        tokens = reading.tokens
        words = np.flatnonzero(tokens.has(flag.WORD) & reading.readable & (reading.kept | (self.read == "note")))
        wanted = self._attended[self.labels.wanted[self._attended]]
        first, code = (grid.ravel() for grid in np.meshgrid(words[run_starts(tokens.note[words])], wanted))
        kept = ~np.isin(tokens.note[first] << 20 | code, tokens.note[mentions.first] << 20 | mentions.code)
        if targets and rates is not None:
            kept &= targets.right(tokens.note[first], code) | (np.random.random(len(code)) < rates[code])
        first, code = first[kept], code[kept]
        return mentions.blank(len(code)).replace(
            first=first, last=first, code=code, origin=np.full(len(code), WHOLE_NOTE)
        )

    def learn(self, frequencies: Mapping[str, int], n_notes: int, batches: Batches) -> int:
        """Adds to what is known from a training corpus. Returns how many more codes need attention of their own."""
        self.from_dict(self.to_dict() | {"labels": sorted({*self.labels.trained, *frequencies})})
        if self.learn_terms:
            for docs, answers in batches(MINED_NOTES):
                reading, mentions = self._named(docs)
                self.terms.observe(reading, mentions, answers, self._targets(reading, mentions, answers))
            self.terms.fit()
        counted: list[tuple[Array, Array, Array]] = []
        unnamed: Counter[str] = Counter()
        for docs, answers in batches(TALLIED_NOTES):
            counted.append(self._outcomes(docs, answers, unnamed))
        if counted:
            self.tally.add(*map(np.concatenate, zip(*counted, strict=True)))

        scale = n_notes / max(min(n_notes, TALLIED_NOTES), 1)
        often = {code for code, count in unnamed.items() if n_notes >= LARGE_CORPUS and count * scale >= OFTEN_UNNAMED}
        chosen = {"auto": often, "always": set(frequencies), "never": set()}[self.note_attention]
        added = sorted(filter(self.wants, chosen.difference(self.attended)))
        self._attend_to(self.attended + added)
        return len(added)

    def _outcomes(self, docs: list[Doc], answers: list[Answers], unnamed: Counter[str]) -> tuple[Array, Array, Array]:
        """(key, fold, whether right), once a note for each tally key and each label. Also counts the unnamed codes."""
        folds = folds_of(answers)
        reading, mentions, _ = self._gather(docs, folds)
        notes, keys = reading.tokens.note[mentions.first], tally_keys(reading, mentions, self.labels)
        targets = self._targets(reading, mentions, answers)
        right = targets.right(notes, mentions.code)
        sure = right & (mentions.origin != LEARNED) & (mentions.assertion <= PAST)
        named = set(rows_of(notes[sure], mentions.code[sure]))
        gold = [(note, self.labels.number(code)) for note, each in enumerate(answers) for code in each.codes]
        missed = [
            (note, self.labels.names[number])
            for note, number in gold
            if number is not None and (note, number) not in named
        ]
        unnamed.update(code for note, code in missed if not targets.is_combined(note, code))
        gold_notes, gold_codes = np.array(gold, np.int64).reshape(-1, 2).T

        categories = self.labels.category_keys
        near = np.isin(mix(categories[mentions.code], notes), mix(categories[gold_codes], gold_notes))
        counted = np.tile(targets.counted(notes, mentions.code, mentions.sure), (len(keys), 1))
        outcomes = np.stack([right] * STRICT + [near] * (len(keys) - STRICT))
        principal = targets.principal(gold_notes, gold_codes)
        notes = np.concatenate([np.tile(notes, (len(keys), 1))[counted], np.tile(gold_notes, 3)])
        right = np.concatenate([outcomes[counted], np.ones(2 * len(gold), bool), principal])
        keys = np.concatenate([keys[counted], label_keys(self.labels, gold_codes).ravel()])
        order = np.lexsort((~right, mix(keys, notes)))
        order = order[run_starts(mix(keys, notes)[order])]
        return keys[order], folds[notes[order]], right[order]
