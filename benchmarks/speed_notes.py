"""The sets of notes that speed.py times, all from one half of MTSamples, and the warm-up from the other."""

import random
import re

from mtsamples import count_words, sample_texts

HALVES = ("tune", "report")
"""The even lines and the odd lines, counted from 0."""
WARM_UP_NOTES = 200
SHORT_UNDER, LONG_FROM = 300, 700
TIMES_AS_LONG = 10
REPEATED_TERM = "heart failure"


def note_sets(half: str, most: int | None) -> dict[str, list[str]]:
    """`most` limits each set, before any notes are joined."""
    texts, first = sample_texts(), HALVES.index(half)
    unseen, others = texts[first::2], texts[1 - first :: 2]
    for notes in (unseen, others):
        random.Random(0).shuffle(notes)  # The file is in order of specialty.
    long = [text for text in unseen if count_words(text) >= LONG_FROM][:most]
    joinable = long[: len(long) - len(long) % TIMES_AS_LONG]
    joined = ["\n\n".join(joinable[at : at + TIMES_AS_LONG]) for at in range(0, len(joinable), TIMES_AS_LONG)]
    return {
        "warm-up": others[:WARM_UP_NOTES][:most],
        "all": unseen[:most],
        "short": [text for text in unseen if count_words(text) < SHORT_UNDER][:most],
        "long": long,
        "unjoined": joinable,
        "joined": joined,
        "unbroken": [" ".join(re.findall(r"[\w'/-]+", text.lower())) for text in joined],
        "repeated": [" ".join([REPEATED_TERM] * (count_words(text) // count_words(REPEATED_TERM))) for text in joined],
    }
