"""From text to words. Notes and terms go through the same functions, so that they meet."""

import re
import unicodedata
from functools import cache, lru_cache
from hashlib import blake2b

from ..wordlists import read_list, read_phrases

_LETTER = r"[\w\u0300-\u036f\u00ad\u200c\u200d\ufeff]"
_PREFIXES = "pre|post|anti|intra|extra|hyper|hypo|peri|sub|supra|para|micro|macro|pan|hemi|poly|auto|ex|un"
_AFTER_PREFIX = "|".join(rf"(?<=\b{prefix}-)" for prefix in _PREFIXES.split("|"))
PIECE = re.compile(
    rf"""(?:{_LETTER}+
            (?: \.(?<=\d\.)\d+                           # 9.1
              | ['’][sStT]\b                             # Crohn's, didn't
              | -(?:\r?\n(?=[a-z])|(?i:{_AFTER_PREFIX})){_LETTER}+   # a word split at a line's end, or after a prefix
              | [- ](?<=\b[Nn][Oo][Nn].){_LETTER}+
            )?
            (?:[-\u2010\u2011](?=\w))?
          | \[\*\*[^\]]{{0,80}}\*\*\]                    # MIMIC-III's mask
          | \S
        )[\s\u200b]* | \s+""",
    re.VERBOSE,
)
"""A token with the hyphen and the white space after it. The pieces of a text add up to the text."""

CLASSES = {name: frozenset(members.split()) for name, members in read_list("words")}
SKIPPED = CLASSES["function"] | CLASSES["unsaid"]

_UNWRITTEN = re.compile(r"[\u0300-\u036f\u00ad\u200b-\u200d\ufeff\s]|(?<=\w)[-\u2010]|'s$")
_BRITISH = re.compile(r"[ao](?=e[a-z]{2})|(?<=[a-z]{2}o)u(?=rs?$|ral)")
_PLURAL = re.compile(r"(?<=[a-z]{2}[^sui'])s$|(?<=ss|sh|ch|.x)es$")
_SUFFIX = re.compile(r"(?<=[a-z]{4})(?:at(?:ion|ed|ing|ive|e)|ion|ive|ing|ed|ical|ic|al|ous|ia|y|e|a)$")
_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii")


def stable_hash(text: str) -> int:
    """A 63-bit hash that is the same in every process and release."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), "little") >> 1


def fold(piece: str) -> str:
    """A token's form: lower case, American spelling, no accents, hyphens or possessive."""
    form = unicodedata.normalize("NFKD", piece.strip().lower().replace("’", "'").replace("æ", "ae").replace("œ", "oe"))
    return _BRITISH.sub("", _UNWRITTEN.sub("", form))


def forms_of(phrase: str) -> tuple[str, ...]:
    return tuple(form for piece in PIECE.findall(phrase) if (form := _fold_cached(piece)))


_fold_cached = lru_cache(maxsize=2**16)(fold)


@cache
def synonyms() -> dict[tuple[str, ...], str]:
    """The word that each variant, of one form or several, stands for. "type II" and "type 2" are "type2"."""
    table = {forms_of(variant): fold(word) for word, variant in read_phrases("synonyms")}
    for number, numeral in enumerate(_NUMERALS, 1):
        for name in ("type", "stage", "grade", "class", "factor"):
            for letter in ("", "a", "b") if name == "stage" else ("",):
                for written in (number, numeral):
                    table[name, f"{written}{letter}"] = f"{name}{number}{letter}"
    return table


@lru_cache(maxsize=2**16)
def stem(form: str) -> str:
    """What a form has in common with its plural, its adjective, its verb forms and its synonyms."""
    for _ in range(2):
        form = synonyms().get((form,), form)
        if form in CLASSES["unstemmed"]:
            return form
        form = form[:-3] + "y" if form.endswith("ies") and len(form) > 5 else _PLURAL.sub("", form)
    return _SUFFIX.sub("", form)


def words_of(phrase: str) -> list[str]:
    """The forms that carry a phrase's meaning, with variants of several forms joined into one."""
    forms, words, at = forms_of(phrase), [], 0
    while at < len(forms):
        size = next((n for n in (3, 2) if at + n <= len(forms) and forms[at : at + n] in synonyms()), 1)
        word = synonyms()[forms[at : at + size]] if size > 1 else forms[at]
        if word[0].isalnum() and word not in SKIPPED:
            words.append(word)
        at += size
    return words


def stems_of(phrase: str) -> frozenset[str]:
    return frozenset(map(stem, words_of(phrase)))
