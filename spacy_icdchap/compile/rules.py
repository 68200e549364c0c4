"""The rule tables: Excludes1 notes, the index's "with", and history codes."""

import re
from collections.abc import Iterator

from ..icd import get_system
from ..icd.storage import write_table
from ..text.terms import Source
from ..wordlists import read_list
from .codes import Tabular
from .index import Entry, Index
from .phrasing import Bag, bag, is_residual, title_bags
from .terms import Terms, best_codes, default_code, to_icd9

_CODE = r"[A-Z]\d[0-9A-Z](?:\.[0-9A-Z]+)?"
_RANGE = re.compile(rf"({_CODE})(?:\.?-?\s?-\s?({_CODE}))?")


def _ranges(text: str) -> list[list[str]]:
    return [[first, last or first] for first, last in _RANGE.findall(text)]


def _excludes(tabular: Tabular) -> dict[str, list[list[str]]]:
    """Leaves out references such as "E08-E13 with .22", which name only part of their range."""
    table = {}
    for code, notes in tabular.excludes1.items():
        references = [text for note in notes for text in re.findall(r"\(([^()]*)\)", note) if "with" not in text]
        if ranges := [each for text in references for each in _ranges(text)]:
            table[code] = ranges
    return table


def _histories(tabular: Tabular, categories: tuple[str, ...], kind: str) -> dict[str, str]:
    """For each billable code, the narrowest history code whose conditions are "classifiable to" it."""
    system, spans = get_system("icd10cm"), []
    notes = [(code, note) for code, notes in tabular.inclusions.items() for note in notes if "classifiable" in note]
    notes = [(code, note) for code, note in notes if code.startswith(categories)]
    own = [(code, note) for name, code, note in read_list("histories") if name == kind]
    for code, note in notes + own:
        for first, last in _ranges(note):
            members = [member for member in system.billable_under(first[0]) if first <= member <= last + "~"]
            spans.append((members, default_code(system, code)))
    return {member: code for members, code in sorted(spans, key=lambda s: -len(s[0])) for member in members if code}


def _links(entry: Entry, terms: Terms, base: str = "", linked: bool = False) -> Iterator[tuple[str, str, str]]:
    """(a code, a second code, the code for the first "with" or "in" the second)."""
    system = get_system("icd10cm")
    for child in entry.children:
        code = default_code(system, child.code) or ""
        word = child.title.partition(" ")[0]
        if base and code and (linked or word in ("with", "in")) and not is_residual(child.title):
            for words in title_bags(child.title):
                if partner := _plain_code(words, terms):
                    yield base, partner, code
        opens = child.title in ("with", "in")
        yield from _links(child, terms, base if opens else code, opens)


def _plain_code(words: Bag, terms: Terms) -> str | None:
    codes = terms.get(words, {})
    return next((code for code in best_codes(codes) if not codes[code] & (Source.CATCH_ALL | Source.SHORTENED)), None)


def _through_gems(table: dict[str, str]) -> dict[str, str]:
    icd9 = get_system("icd9cm")
    pairs = ((code, table.get((icd9.gem(code) or [""])[0])) for code in icd9.billable_under(""))
    return {code: targets[0] for code, other in pairs if other and (targets := to_icd9(other))}


def _inverted(table: dict[str, str], name: str) -> dict[str, list[int]]:
    """Each history code with the runs of positions in the code table that it stands for, as starts and ends."""
    runs: dict[str, list[int]] = {}
    system, previous = get_system(name), None
    for position, code in enumerate(system.codes):
        if system.is_billable(code):
            if code in table and table[code] == previous:
                runs[table[code]][-1] = position + 1
            elif code in table:
                runs.setdefault(table[code], []).extend([position, position + 1])
            previous = table.get(code)
    return runs


def compile_rules(tabular: Tabular, index: Index, terms: Terms) -> None:
    system = get_system("icd10cm")
    past, family = (
        _histories(tabular, ("Z85", "Z86", "Z87"), "past"),
        _histories(tabular, ("Z80", "Z81", "Z82", "Z83"), "family"),
    )
    # A link is presumed where the combination is a form of the first condition. "Substance-induced" needs saying.
    links = sorted(
        {
            (base, partner, code)
            for base, partner, code in _links(index, terms)
            if len({base, partner, code}) == 3
            and code[:3] == base[:3]
            and not partner.startswith("Z")
            and not base.startswith("F")
            and not bag(system.description(code)) <= bag(system.description(base))
        }
    )
    write_table("icd10cm.excludes1", _excludes(tabular))
    write_table(
        "icd10cm.rules",
        {"links": links, "past": _inverted(past, "icd10cm"), "family": _inverted(family, "icd10cm")},
    )
    mapped = ([to_icd9(code)[:1] for code in link] for link in links)
    links9 = sorted(
        {(a[0], b[0], c[0]) for a, b, c in mapped if a and b and c and len({*a, *b, *c}) == 3 and a[0][:3] == c[0][:3]}
    )
    write_table(
        "icd9cm.rules",
        {
            "links": links9,
            "past": _inverted(_through_gems(past), "icd9cm"),
            "family": _inverted(_through_gems(family), "icd9cm"),
        },
    )
