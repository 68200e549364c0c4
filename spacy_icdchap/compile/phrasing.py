"""Turns the wording of terminologies into bags of stems."""

import re
from functools import cache
from itertools import islice, product

from ..text.words import CLASSES, stem, stems_of, words_of

Bag = frozenset[str]
MOST_VARIANTS = 8

ASIDE = re.compile(r"\([^()]*\)|\[[^\]]*\]")
_LACKING = re.compile(
    r"\bwithout (?:foreign body|damage to nail)|"
    r"\b(?:with or without|without|w/o|not (?!elsewhere|otherwise)|except|other than|"
    r"unspecified (?:whether(?: with)?|as to))"
    r".*?(?=,|\bwith\b|$)|\bnot (?:elsewhere classified|otherwise specified)|\bby (?:site|type)\b"
)
_RESIDUAL = re.compile(r"\b(?:other|specified|nec|elsewhere classified)\b")
_CHOICE = re.compile(r"((?:[\w'-]+, )*[\w'-]+),? (?:or|and/or) (?:of )?([\w'-]+)")

seen_words: set[str] = set()
"""Every word that went into a bag: the spellings that a misspelt word may be near."""


def _stems(name: str) -> Bag:
    return frozenset(map(stem, CLASSES[name]))


OPTIONAL, QUALIFIERS, INCIDENTAL = map(_stems, ("optional", "qualifier", "incidental"))


def plain(phrase: str) -> str:
    """The phrase less its asides and whatever it says is lacking."""
    text = _LACKING.sub(" ", ASIDE.sub("", ASIDE.sub("", phrase.lower())))
    return " ".join(text.replace("classified elsewhere", "manifestation underlying").split())


def is_residual(phrase: str) -> bool:
    """Whether it names a catch-all, such as "other specified anemias"."""
    return _RESIDUAL.search(ASIDE.sub("", phrase.lower())) is not None


@cache
def bag(phrase: str) -> Bag:
    text = plain(phrase)
    seen_words.update(words_of(text))
    return stems_of(text)


@cache
def bags(phrase: str) -> list[Bag]:
    """A bag for each choice in "bronchus or lung"."""
    parts = _CHOICE.split(plain(phrase))
    choices = [[*parts[at].split(", "), parts[at + 1]] for at in range(1, len(parts), 3)]
    fixed = bag(" ".join(parts[::3]))
    return [fixed.union(*map(bag, chosen)) for chosen in islice(product(*choices), MOST_VARIANTS)]


@cache
def title_bags(title: str) -> list[Bag]:
    """In the index, "abdomen, abdominal" gives a choice, and "tongue, congenital" does not."""
    if " or " in title:
        return bags(title)
    groups: list[list[str]] = []
    for part in plain(title).split(", "):
        if groups and (part[:3] == groups[-1][0][:3] or bag(part) == bag(groups[-1][0])):
            groups[-1].append(part)
        else:
            groups.append([part])
    return combine([frozenset()], *([bag(part) for part in group] for group in groups))


def combine(*choices: list[Bag]) -> list[Bag]:
    joined = (frozenset().union(*chosen) for chosen in product(*(dict.fromkeys(choice) for choice in choices)))
    return list(islice(dict.fromkeys(joined), MOST_VARIANTS))
