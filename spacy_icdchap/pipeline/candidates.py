"""From a batch's mentions to the code model's input."""

import numpy as np

from ..ml.ranker import Candidates, Rivalry
from ..ml.segments import Segments
from ..text import tokens as flag
from ..text.arrays import Array, appended, expand, mix, rank_in_run, run_starts
from ..text.mentions import LEARNED, PAST, WHOLE_NOTE, Mentions
from ..text.reading import Reading
from ..text.sections import SECTIONS
from .features import COUNTED
from .labels import Labels

MOST_MENTIONS = 3  # that the model reads for one candidate
WINDOW = 5  # Tokens on each side of a mention
LONGEST_SENTENCE = 40  # Longer ones are encoded in parts.
_DIAGNOSES = SECTIONS.index("discharge_diagnosis")


_GROUPS = np.array([next((number for number, names in enumerate(COUNTED, 1) if name in names), 0) for name in SECTIONS])


def choose_mentions(reading: Reading, mentions: Mentions) -> tuple[Mentions, Array, Array]:
    """Each candidate's best mentions, in order of note and code; their candidates' numbers; and `describe`'s counts."""
    stated, in_list = mentions.assertion <= PAST, reading.section[mentions.first] == _DIAGNOSES
    sure = mentions.sure
    merit = 16 * stated + 8 * sure + 4 * in_list + 2 * (mentions.origin == LEARNED) + (mentions.gap == 0)
    key = reading.tokens.note[mentions.first] << 20 | mentions.code
    order = np.argsort((key << 5 | 31 - merit) << 26 | mentions.first, kind="stable")
    # One place often matches several terms of the same code.
    place = mix(mix(key, mentions.first), mentions.origin == LEARNED)[order]
    order = order[run_starts(place)]
    candidate = np.cumsum(run_starts(key[order])) - 1
    group = _GROUPS[reading.section[mentions.first]]
    kinds = [sure, stated & ~sure, ~stated, *(sure & (group == number) for number in range(1, _GROUPS.max() + 1))]
    counts = np.stack([np.bincount(candidate, kind[order]) for kind in kinds], axis=1)
    best = rank_in_run(candidate) < MOST_MENTIONS
    return mentions.take(order[best]), candidate[best], counts[candidate[best]]


def assemble(
    reading: Reading,
    mentions: Mentions,
    candidate: Array,
    features: Array,
    labels: Labels,
    attention_rows: Array | None,
    segment_tokens: int | None,
    whole_note: bool,
) -> tuple[Candidates, Array]:
    """The model's input, and the batch's token for each of its tokens.

    `attention_rows` gives each label's row in the attention over whole notes, or -1. Without it, only
    the surroundings of mentions are encoded; with it, the whole note or else its kept sections.
    """
    tokens, first, last = reading.tokens, mentions.first, mentions.last
    runs = (
        np.cumsum(
            rank_in_run(reading.sentence if segment_tokens is None else tokens.note)
            % (segment_tokens or LONGEST_SENTENCE)
            == 0
        )
        - 1
    )
    run_bounds = appended(np.flatnonzero(run_starts(runs)), len(tokens))
    start, end = (
        np.maximum(first - WINDOW, run_bounds[runs[last]]),
        np.minimum(last + WINDOW + 1, run_bounds[runs[last] + 1]),
    )
    start = np.maximum(start, end - 2 * WINDOW - 2)
    heads = np.flatnonzero(run_starts(candidate))
    rows = np.full(len(heads), -1) if attention_rows is None else attention_rows[mentions.code[heads]]
    attended = np.flatnonzero(rows >= 0)
    read = (
        np.cumsum(np.bincount(start, minlength=len(tokens) + 1) - np.bincount(end, minlength=len(tokens) + 1))[:-1] > 0
    )
    if attention_rows is not None:
        read |= reading.kept | whole_note
    places, numbers = np.flatnonzero(read), np.cumsum(read) - 1
    opens = run_starts(runs[places]) | (np.diff(places, prepend=-1) > 1)

    named = np.zeros(len(tokens), np.intp)
    named[reading.words.first] = 1
    tags = (
        named
        + 2 * tokens.has(flag.CAPITAL)
        + 4 * tokens.has(flag.FUNCTION)
        + 8 * reading.in_heading
        + 16 * reading.opens_sentence
    )
    segments = Segments(
        keys=tokens.stem[places].astype(np.uint32),
        tags=tags[places],
        lengths=np.diff(np.flatnonzero(opens), append=len(places)),
        words=lambda: [tokens.text(token).strip() or "." for token in places.tolist()],
    )
    notes = tokens.note[first[heads[attended]]]
    return Candidates(
        segments=segments,
        features=features,
        code_keys=np.stack([mix(labels.keys[mentions.code], 0), mix(labels.category_keys[mentions.code], 0)], axis=1)
        >> 20,
        head=numbers[last],
        window_start=numbers[start],
        window_end=numbers[end - 1] + 1,
        candidate=candidate,
        rivalries=_rivalries(reading, mentions, candidate, labels),
        note_lengths=np.bincount(tokens.note[places], minlength=len(tokens.texts)),
        attended=attended,
        attended_rows=np.split(rows[attended], np.searchsorted(notes, np.arange(1, len(tokens.texts)))),
    ), places


def _rivalries(reading: Reading, mentions: Mentions, candidate: Array, labels: Labels) -> list[Rivalry]:
    """Mentions compete for tokens, with all others and with the longest terms; and within a category and a chapter."""
    placed = mentions.origin != WHOLE_NOTE
    mention, token = expand(mentions.first, np.where(placed, mentions.last + 1, mentions.first))
    own = np.unique(candidate[mention] << 26 | token, return_inverse=True)[1]
    longest = (mentions.outweighed == 0) & ~mentions.superseded & (mentions.origin != LEARNED)
    rivalries = [Rivalry(mention, token, own, counts[mention]) for counts in (placed, longest)]
    note, everyone = reading.tokens.note[mentions.first], np.arange(len(mentions))
    for groups in (labels.category_keys, labels.chapters):
        group = np.cumsum(run_starts(mix(note, groups[mentions.code]))) - 1
        rivalries.append(Rivalry(everyone, group, candidate, placed))
    return rivalries
