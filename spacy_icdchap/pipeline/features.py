"""What the code model is told about each mention and its candidate code."""

import numpy as np

from ..ml.tally import Tally
from ..text import tokens as flag
from ..text.arrays import Array, appended, group_max, mix, run_starts, shifted
from ..text.assertion import KINDS
from ..text.mentions import ASSERTIONS, LEARNED, ORIGINS, PAST, SIDED, Mentions
from ..text.reading import Reading
from ..text.sections import SECTIONS
from ..text.terms import get_terms
from ..text.vocabulary import get_vocabulary
from .labels import Labels

COUNTED = (
    ("discharge_diagnosis",),
    ("admission_diagnosis", "chief_complaint"),
    ("hospital_course",),
    ("assessment_and_plan",),
    ("past_medical_history", "past_surgical_history"),
)
"""A candidate's mentions are counted in all, and in each of these groups of sections."""
# Lengths and counts are capped, so that a note far longer than those of training scores like a long one.
LONG_NOTE = 1_000  # Tokens
OFTEN = 10
_CHAPTERS = 23
_MEASURES = 37
STRICT = 6
_TALLIES = 12
N_FEATURES = (
    len(ORIGINS)
    + len(ASSERTIONS)
    + len(SECTIONS)
    + _CHAPTERS
    + 8
    + 4
    + 5
    + 3
    + 2 * len(COUNTED)
    + len(KINDS)
    + _MEASURES
    + 3 * _TALLIES
)
_FINDINGS = ("physical_exam", "pertinent_results", "review_of_systems")
_DIAGNOSES = SECTIONS.index("discharge_diagnosis")


_SETTINGS = np.array(
    [name.endswith("diagnosis") + 2 * name.startswith("past_") + 3 * (name in _FINDINGS) for name in SECTIONS]
)


def tally_keys(reading: Reading, mentions: Mentions, labels: Labels) -> Array:
    """[tally, mention]: what a mention is counted under.

    The first STRICT tallies say how often such a mention's code was right; the rest, how often its category was.
    """
    code, category, form = labels.keys[mentions.code], labels.category_keys[mentions.code], reading.tokens.form
    kind = (mentions.assertion <= PAST) * (1 + mentions.sure + 2 * (mentions.origin == SIDED))
    written = mix(form[mentions.first], form[mentions.last])
    setting = mentions.assertion + 8 * _SETTINGS[reading.section[mentions.first]] + 64 * mentions.origin

    strict = [
        mix(mentions.key, code),
        mix(written, code),
        code,
        mentions.key,
        mix(code, setting),
        mix(mentions.lacking, mentions.origin) + 1,
    ]
    keys = [*strict, mix(mentions.key, category), category, mix(category, setting)]
    return mix(np.stack(keys), kind)


def label_keys(labels: Labels, codes: Array) -> Array:
    """[tally, code]: a label is counted under its code, its category, and its category as the principal diagnosis."""
    return np.stack([labels.keys[codes], labels.category_keys[codes], mix(labels.category_keys[codes], -1)])


def _unsaid(reading: Reading, mentions: Mentions, labels: Labels) -> list[Array]:
    """How much of the code's description is missing from the mention's sentence, and from its note."""
    words, note = reading.words, reading.tokens.note
    described = get_terms(labels.system.name).described.take(mentions.code, axis=0, mode="clip").T
    weights = get_vocabulary().weights[described] * (mentions.code < len(labels.system.codes))
    total, measures = weights.sum(axis=0) + 0.1, []
    for scope in (reading.sentence, note):
        said = appended(np.sort(scope[words.first] << 16 | words.word), -1)
        asked = scope[mentions.first] << 16 | described.astype(np.uint16)
        missing = weights * (said[np.searchsorted(said[:-1], asked)] != asked)
        measures += [missing.sum(axis=0) / total, missing.max(axis=0) / 5, ~missing.any(axis=0)]
    return measures


def describe(
    reading: Reading,
    mentions: Mentions,
    labels: Labels,
    tally: Tally,
    folds: Array,
    counts: Array,
    chapter_sums: Array,
    remembered: Array,
) -> Array:
    """[mention, N_FEATURES]. `counts` sums up the candidate's mentions; `chapter_sums` is [note, chapter]."""
    tokens, first, last = reading.tokens, mentions.first, mentions.last
    note, chapter, learned = tokens.note[first], labels.chapters[mentions.code], mentions.origin == LEARNED
    features = np.zeros((N_FEATURES, len(mentions)), np.float32)
    at, columns = 0, np.arange(len(mentions))
    for values, size in [
        (mentions.origin, len(ORIGINS)),
        (mentions.assertion, len(ASSERTIONS)),
        (reading.section[first], len(SECTIONS)),
        (chapter, _CHAPTERS),
    ]:
        features[at + values, columns] = 1
        at += size

    starts = appended(np.flatnonzero(reading.opens_sentence), len(tokens))
    sentence, lengths = reading.sentence[first], np.diff(tokens.bounds)[note]
    span = last - first + 1
    content = tokens.has(flag.WORD) & ~tokens.has(flag.FUNCTION)
    worded = np.bincount(reading.sentence[content], minlength=len(starts)) > 0
    order = np.cumsum(worded)
    lists_diagnoses = np.bincount(tokens.note[reading.section == _DIAGNOSES], minlength=len(tokens.texts)) > 0
    named = appended(0, np.cumsum(np.bincount(last[mentions.sure], minlength=len(tokens)) > 0))
    heads = run_starts(mix(note, mentions.code))
    kin = np.cumsum(run_starts(mix(note, labels.category_keys[mentions.code]))) - 1
    earliest = -group_max(kin, np.where(mentions.sure, -first, -len(tokens)), kin[-1] + 1, -len(tokens))[kin]
    measures = [
        (earliest < len(tokens)) / (1 + named[earliest] - named[tokens.bounds[note]]),
        mentions.rank / 2,
        1 / (1 + np.maximum(named[first] - named[reading.section_body[first]], 0)),
        np.log1p(np.minimum(named[first] - named[tokens.bounds[note]], 50)) / 3,
        np.log1p(np.minimum(mentions.distance, LONG_NOTE)) / 3,
        np.where(learned, 0, mentions.weight / 10),
        np.where(learned, np.log1p(mentions.weight), 0),
        np.where(learned, 0, 3 * (1 - mentions.coverage)),
        np.where(learned, 2 * mentions.coverage, 0),
        mentions.coverage == 1,
        mentions.gap / 2,
        mentions.commas,
        mentions.outweighed > 0,
        np.minimum(mentions.outweighed, 2),
        mentions.superseded,
        span == 1,
        np.log(span),
        span / (starts[sentence + 1] - starts[sentence]),
        reading.opens_sentence[first] | shifted(tokens.has(flag.BULLET))[first],
        (shifted(content) & ~reading.opens_sentence)[first],
        shifted(content & ~reading.opens_sentence, -1)[last],
        shifted(tokens.has(flag.COLON) & ~reading.opens_sentence, -1)[last],
        (first - tokens.bounds[note]) / lengths,
        1
        / np.maximum(
            1
            + order[sentence]
            - (order - worded)[reading.sentence[np.minimum(reading.section_body[first], first)]]
            - 1,
            1,
        ),
        np.log1p(np.minimum(lengths, LONG_NOTE) / 200),
        lists_diagnoses[note],
        np.log1p(chapter_sums[note, chapter]),
        np.log1p(np.minimum(np.abs(first - reading.section_body[first]), 100)) / 3,
        tokens.has(flag.CAPITALS)[first],
        tokens.has(flag.AMBIGUOUS)[first],
        np.log1p(np.minimum(np.bincount(kin, mentions.plain & mentions.sure)[kin], OFTEN)),
        *_unsaid(reading, mentions, labels),
    ]
    keys = np.concatenate([tally_keys(reading, mentions, labels).ravel(), label_keys(labels, mentions.code).ravel()])
    seen, right = (each.reshape(_TALLIES, -1) for each in tally.counts(keys, np.tile(folds[note], _TALLIES)))
    seen, right = seen * remembered, right * remembered
    blocks = [
        mentions.source >> np.arange(8)[:, None] & 1,
        mentions.routes >> np.arange(4)[:, None] & 1,
        labels.flags[mentions.code].T,
        np.where(mentions.cues > 0, 0.5 + 1 / np.maximum(mentions.cues, 1), 0).T,
        np.log((right + 0.3) / (seen - right + 0.7)) / 2,
        np.log1p(seen) / 3,
        np.log1p(right) / 3,
        measures,
        np.log1p(np.minimum(counts, OFTEN)).T,
        np.log1p(np.minimum([np.bincount(kin, column * heads)[kin] for column in counts.T[3:]], OFTEN)),
    ]
    for block in blocks:
        features[at : at + len(block)] = block
        at += len(block)
    return features.T
