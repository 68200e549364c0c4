"""The words that terms are made of, and how a note's token comes to count as some of them."""

from collections import defaultdict
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from ..icd.storage import read_table
from ..wordlists import read_list
from .arrays import KeyIndex
from .words import CLASSES, SKIPPED, forms_of, stable_hash, stem, words_of

SHORTEST_MISSPELT = 7
_OPPOSITES = ("hyper", "hypo", "intra", "inter", "micro", "macro", "non")


class Route(IntEnum):
    """How a token came to count as a word."""

    WRITTEN = 0
    ABBREVIATED = 1
    IMPLIED = 2
    MISSPELT = 3


Word = tuple[int, Route]


class Sense(NamedTuple):
    expansion: str
    context: frozenset[str]


class Vocabulary:
    def __init__(self) -> None:
        table = read_table("words")
        self.ids: dict[str, int] = {word: number for number, word in enumerate(table["stems"])}
        self.weights = np.array([*table["weights"], 0]) / 10
        """Inverse document frequencies among terms. The last is that of -1, no word."""
        self.keys = np.array([*map(stable_hash, self.ids), 0])
        self.qualifiers = np.zeros(len(self.weights), np.int64)
        self.qualifiers[table["qualifiers"]] = 1 << np.arange(len(table["qualifiers"]))
        self.is_condition = np.isin(np.arange(len(self.weights)), table["conditions"])
        self.non_terms = KeyIndex(np.sort([self.keys[words].sum() for words in table["non_terms"]]))
        """The keys of bags that name nothing, even as part of a term."""
        self._implied = {word: implied for word, *implied in table["implied"]}
        self._spellings: dict[str, list[str]] = table["spellings"]
        self._choices = lru_cache(2**10)(self._spellings_near)
        self.senses: dict[str, list[Sense]] = defaultdict(list)
        for short, expansion, *context in read_list("abbreviations"):
            self.senses[short].append(Sense(expansion, frozenset(" ".join(context).split())))
        self._by_lower = {short.lower(): short for short in self.senses}

    def senses_of(self, token: str) -> list[Sense]:
        """An abbreviation's senses, the usual one first. "All" and "pad" are plain words; "ALL" and "htn" are not."""
        singular = token.removesuffix("s").removesuffix("'")
        for written in (token, singular if singular.isupper() else token):
            if written in self.senses:
                return self.senses[written]
            lower = written.lower()
            if lower in self._by_lower and (
                written.isupper() or (written[1:].islower() and lower not in CLASSES["plain"])
            ):
                return self.senses[self._by_lower[lower]]
        return []

    def expand(self, phrase: str, route: Route = Route.ABBREVIATED) -> list[Word]:
        return [word for form in words_of(phrase) for word in self._known(form, route)]

    def read(self, token: str, form: str) -> list[Word]:
        """The words that a token counts as, apart from any expansion."""
        if form in SKIPPED:
            return []
        if known := self._known(form, Route.WRITTEN):
            return known
        if "-" in token and not form.startswith(("non", "un", "ex", "anti", "pre")):
            return self.expand(token.replace("-", " "), Route.WRITTEN)
        if len(form) < SHORTEST_MISSPELT or not form.isalpha():
            return []
        slips = 1 + (len(form) >= 13)
        near = extractOne(
            form, self._choices(spelling_group(form), len(form), slips), scorer=OSA.distance, score_cutoff=slips
        )
        return self._known(near[0], Route.MISSPELT) if near else []

    def _spellings_near(self, group: str, length: int, slips: int) -> list[str]:
        return [form for form in self._spellings.get(group, ()) if abs(len(form) - length) <= slips]

    def _known(self, form: str, route: Route) -> list[Word]:
        word = self.ids.get(stem(form))
        if word is None:
            return []
        return [(word, route), *((other, max(route, Route.IMPLIED)) for other in self._implied.get(word, ()))]

    def phrase_abbreviations(self) -> dict[tuple[str, ...], str]:
        """Those of several tokens, such as "a-fib" and "n/v"."""
        spelt = ((forms_of(short), senses) for short, senses in self.senses.items() if not short.isalnum())
        return {forms: senses[0].expansion for forms, senses in spelt if len(forms) > 1}


def spelling_group(form: str) -> str:
    """A misspelling keeps its word's first letter, and any prefix that has an opposite."""
    return next((prefix for prefix in _OPPOSITES if form.startswith(prefix)), form[0])


@cache
def get_vocabulary() -> Vocabulary:
    return Vocabulary()
