"""The term tables: bags of words with the codes that they name, and the vocabulary of those words."""

import csv
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from ..icd import get_system
from ..icd.storage import arrays_path, write_table
from ..icd.system import CodeSystem, lineage
from ..text.terms import DESCRIBED_WORDS, LONGEST_TERM, Source
from ..text.vocabulary import SHORTEST_MISSPELT, spelling_group
from ..text.words import stem, synonyms
from ..wordlists import read_list, read_phrases
from .codes import Tabular
from .index import Index
from .phrasing import INCIDENTAL, OPTIONAL, QUALIFIERS, Bag, bag, bags, is_residual, seen_words
from .sources import Sources

MOST_CODES = 3  # for one bag
_ANY_TYPE = re.compile("type I or II|type II or unspecified type")
_SEGMENT = re.compile(r"\b(lower(?= leg)|upper(?= arm)) (\w+)")
Terms = dict[Bag, dict[str, Source]]


@cache
def default_code(system: CodeSystem, written: str) -> str | None:
    """The billable code that stands for a category, or for an incomplete code, when nothing more is known."""
    match = re.match(r"[A-Z0-9]{3,4}(\.[A-Z0-9]+)?", written.strip())
    for code in lineage(match[0]) if match else ():
        if leaves := system.billable_under(code):
            given = bag(system.description(code)) | INCIDENTAL | bag("displaced fracture")
            return min(leaves, key=lambda leaf: (_claims(system.description(leaf), given), leaf))  # noqa: B023
    return None


def _claims(description: str, given: Bag) -> float:
    """How much a description says that the given words do not."""
    return len(bag(description) - given) + is_residual(description) - 0.1 * description.lower().count("unspecified")


def _ontology_terms(ontology: Path, xrefs: Path) -> Iterator[tuple[str, str]]:
    with xrefs.open(encoding="utf-8", newline="") as lines:
        current = list(csv.reader(lines, delimiter="\t"))[1:]
    codes = {number: re.findall(r"ICD10CM:([\w.]+)$", reference) for number, _, reference in current}
    yield from ((name, code) for number, name, _ in current for code in codes[number])
    for stanza in ontology.read_text(encoding="utf-8").split("[Term]")[1:]:
        number = re.findall(r"^id: (.*)", stanza, re.M)[0]
        found = codes.get(number) or re.findall(r"^xref: ICD10CM:([\w.]+)$", stanza, re.M)
        if len(found) == 1 and "is_obsolete" not in stanza:
            names = re.findall(r"^name: (.*)", stanza, re.M) + re.findall(r'^synonym: "(.*?)" EXACT', stanza, re.M)
            yield from ((name, found[0]) for name in names if len(name) > 5)


def _described(phrase: str, code: str, source: Source) -> Iterator[tuple[Bag, str, Source]]:
    flags = source | (Source.CATCH_ALL if is_residual(phrase) else 0)
    return ((words, code, flags) for words in bags(phrase))


def _icd10_terms(sources: Sources, tabular: Tabular, index: Index) -> Iterator[tuple[Bag, str, Source]]:
    for code, inclusions in tabular.inclusions.items():
        yield from _described(tabular.descriptions[code], code, Source.DESCRIPTION)
        for phrase in inclusions:
            if not re.search(r"[A-Z]\d\d", re.sub(r"\(.*?\)", "", phrase)):
                yield from _described(phrase, code, Source.INCLUSION)
    for words, code, residual, referred in index.terms():
        yield words, code, (Source.REFERENCE if referred else Source.INDEX) | (Source.CATCH_ALL if residual else 0)
    for phrase, code in _ontology_terms(sources.ontology, sources.ontology_xrefs):
        yield from _described(phrase, code, Source.ONTOLOGY)
    for code, phrase in read_phrases("terms"):
        if not get_system("icd10cm").is_known(code):
            raise ValueError(f"terms.tsv names {code}, which ICD-10-CM lacks")
        yield bag(phrase), code, Source.OWN


@cache
def _non_terms() -> dict[Bag, tuple[str, ...]]:
    prefixes: dict[Bag, tuple[str, ...]] = defaultdict(tuple)
    for prefix, phrase in read_phrases("non-terms"):
        prefixes[bag(phrase)] += (prefix.strip("*"),)
    return prefixes


def _is_term(words: Bag, code: str, source: Source) -> bool:
    """A single word is often all that is left of a longer wording, or an abbreviation out of context."""
    if code.startswith(_non_terms().get(words, ())):
        return False
    doubtful = source & (Source.CATCH_ALL | Source.SHORTENED) or max(map(len, words), default=0) < 4
    return bool(source & Source.OWN) or len(words) > 1 or not doubtful


def _add(terms: Terms, words: Bag, code: str, source: Source) -> None:
    """A term is a catch-all, or shortened, only if every source has it so."""
    weak = Source.CATCH_ALL | Source.SHORTENED
    if 0 < len(words) <= LONGEST_TERM and not words <= QUALIFIERS - bag(
        "hemorrhage gangrene abscess hypoxia hypercapnia"
    ):
        known = terms[words].get(code, weak)
        terms[words][code] = (known | source) & ~weak | known & source & weak


def _merit(source: Source) -> tuple[bool, ...]:
    order = (Source.OWN, Source.INDEX, Source.DESCRIPTION, Source.INCLUSION, Source.REFERENCE)
    return bool(source & Source.CATCH_ALL), bool(source & Source.SHORTENED), *(not source & each for each in order)


def best_codes(codes: dict[str, Source]) -> list[str]:
    return sorted(codes, key=lambda code: _merit(codes[code]))[:MOST_CODES]


@cache
def _gem_claims(code: str) -> list[tuple[str, str]]:
    icd9 = get_system("icd9cm")
    own = [target for target, newer in _newer_codes() if code.startswith(newer)]
    return [(each, icd9.description(each)) for each in own or get_system("icd10cm").gem(code) if icd9.is_billable(each)]


@cache
def _newer_codes() -> list[tuple[str, tuple[str, ...]]]:
    return [(target, tuple(codes.split())) for target, codes in read_list("newer-codes")]


def to_icd9(code: str, words: Bag = frozenset()) -> list[str]:
    """An ICD-10-CM code's GEM targets, those that claim least beyond the code and the words first."""
    given = words | bag(get_system("icd10cm").description(code)) | INCIDENTAL
    ranked = sorted(_gem_claims(code), key=lambda pair: _claims(pair[1], given) - len(bag(pair[1]) & given))
    return [target for target, _ in ranked]


def collect_terms(sources: Sources, tabular: Tabular, index: Index) -> dict[str, Terms]:
    icd10, icd9 = get_system("icd10cm"), get_system("icd9cm")
    terms10: Terms = defaultdict(dict)
    for words, written, source in _icd10_terms(sources, tabular, index):
        if (code := default_code(icd10, written)) and _is_term(words, code, source):
            _add(terms10, words, code, source)
            if (
                words & OPTIONAL
                and not source & Source.OWN
                and _is_term(words - OPTIONAL, code, source | Source.SHORTENED)
            ):
                _add(terms10, words - OPTIONAL, code, source | Source.SHORTENED)
    terms9: Terms = defaultdict(dict)
    for code, phrase in read_phrases("terms-icd9cm"):
        _add(terms9, bag(phrase), code, Source.OWN)
    for words, codes in terms10.items():
        for code in best_codes(codes):
            for rank, target in enumerate(to_icd9(code, words)[:2]):
                _add(terms9, words, target, codes[code] | (Source.SHORTENED if rank else 0))
    for code in icd9.billable_under(""):
        for words, _, source in _described(icd9.description(code), code, Source.DESCRIPTION):
            if _is_term(words := words - INCIDENTAL | words & bag("eye ear"), code, source):
                _add(terms9, words, code, source)
    return {"icd10cm": terms10, "icd9cm": terms9}


def _families(system: CodeSystem) -> tuple[list[int], list[int]]:
    """Groups the billable codes that differ only in qualifiers. Gives each code's group (or -1) and qualifier bits."""
    bits = {word: 1 << bit for bit, word in enumerate(sorted(QUALIFIERS))}
    numbers: dict[tuple[str, Bag], int] = {}
    families, masks = [], []
    for code in system.codes:
        # "Lower" tells the leg from the arm, but "lower leg" is a site of its own.
        description, condition = (_SEGMENT.sub(r"\1\2", system.description(each)) for each in (code, code[:7]))
        key = (code.partition(".")[0], bag(condition) - QUALIFIERS - INCIDENTAL | {str(is_residual(condition))})
        families.append(numbers.setdefault(key, len(numbers)) if system.is_billable(code) else -1)
        masks.append(sum(bits.get(word, 0) for word in bag(_ANY_TYPE.sub("", description))))
    return families, masks


def _write_vocabulary(terms: Terms, others: Terms, index: Index) -> tuple[dict[str, int], dict[str, float]]:
    """A word weighs by the number of categories whose terms use it."""
    implied: dict[str, set[str]] = defaultdict(set)
    for word, words in index.implications():
        if frozenset([word]) not in _non_terms():
            implied[word] |= words - {word}
    for word, phrase in read_list("implied"):
        implied[stem(word)] |= bag(phrase)
    uses = Counter(word for word, _ in {(word, code[:3]) for words in terms for code in terms[words] for word in words})
    stems = sorted(QUALIFIERS.union(*terms, *others, implied, *implied.values()))
    ids = {word: number for number, word in enumerate(stems)}
    weights = {word: math.log(2500 / (uses[word] + 1)) for word in stems}
    spellings = defaultdict(list)
    for form in sorted(seen_words | {forms[0] for forms in synonyms() if len(forms) == 1}):
        if len(form) >= SHORTEST_MISSPELT and form.isalpha() and stem(form) in ids:
            spellings[spelling_group(form)].append(form)
    table = {
        "stems": stems,
        "weights": [round(10 * weights[word]) for word in stems],
        "qualifiers": [ids[word] for word in sorted(QUALIFIERS)],
        "implied": [[ids[word], *sorted(ids[other] for other in implied[word])] for word in sorted(implied)],
        "spellings": spellings,
        "non_terms": sorted(
            sorted(ids[word] for word in words)
            for words, codes in _non_terms().items()
            if "" in codes and words <= ids.keys()
        ),
        "conditions": sorted(
            ids[word]
            for word in index.conditions().union(*(words for words in terms if len(words) == 1))
            if word in ids
        ),
    }
    write_table("words", table)
    return ids, weights


def _described_words(system: CodeSystem, code: str, ids: dict[str, int], weights: dict[str, float]) -> list[int]:
    words = (bag(system.description(code)) - INCIDENTAL - OPTIONAL) & ids.keys()
    rarest = [ids[word] for word in sorted(words, key=lambda word: (-weights[word], word))]
    return (rarest + [-1] * DESCRIBED_WORDS)[:DESCRIBED_WORDS]


def write_terms(terms: dict[str, Terms], index: Index) -> None:
    ids, weights = _write_vocabulary(terms["icd10cm"], terms["icd9cm"], index)
    for name, table in terms.items():
        system = get_system(name)
        rows = sorted(
            ([ids[word] for word in sorted(words, key=lambda word: (-weights[word], word))], codes)
            for words, codes in table.items()
        )
        named = [[(system.position(code), codes[code]) for code in best_codes(codes)] for _, codes in rows]
        families, masks = _families(system)
        np.savez_compressed(
            arrays_path(f"{name}.terms"),
            words=np.array([words + [-1] * (LONGEST_TERM - len(words)) for words, _ in rows], np.int16).T.copy(),
            counts=np.array([len(codes) for codes in named], np.int8),
            codes=np.array([code for codes in named for code, _ in codes], np.int32),
            sources=np.array([source for codes in named for _, source in codes], np.uint8),
            families=np.array(families, np.int32),
            qualifiers=np.array(masks, np.int64),
            described=np.array([_described_words(system, code, ids, weights) for code in system.codes], np.int16),
        )
