"""The alphabetic index and the neoplasm table, as trees of entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from .codes import read_rows
from .phrasing import INCIDENTAL, QUALIFIERS, Bag, bag, combine, is_residual, title_bags

MOST_BORROWED = 150  # A cross reference borrows its target's subentries, unless there are more than this.
_BEHAVIOURS = {
    "2": "malignant neoplasm",
    "3": "metastasis",
    "4": "in situ neoplasm",
    "5": "benign neoplasm",
    "6": "uncertain behavior neoplasm",
    "7": "neoplasm",
}


@dataclass
class Entry:
    title: str
    code: str = ""
    see: str = ""
    see_also: str = ""
    children: list[Entry] = field(default_factory=list)

    def walk(self, above: list[Bag], residual: bool = False) -> Iterator[tuple[Entry, list[Bag], bool]]:
        """Each entry below this one, with the bags of its path and whether that names a catch-all."""
        for child in self.children:
            path = combine(above, title_bags(child.title))
            catch_all = residual or (is_residual(child.title) and not bag(child.title))
            yield child, path, catch_all
            yield from child.walk(path, catch_all)


class Index(Entry):
    def __init__(self, index: Path, neoplasms: Path) -> None:
        super().__init__("")
        path: list[Entry] = [self]
        for _, _, level, title, see, see_also, _, code in list(read_rows(index))[1:]:
            del path[int(level) + 1 :]
            entry = Entry(title, code, see, see_also)
            path[-1].children.append(entry)
            path.append(entry)
        table = ElementTree.parse(neoplasms).find("letter/mainTerm")
        assert table is not None
        self.children += [_read_neoplasms(table, column, title) for column, title in _BEHAVIOURS.items()]
        self._main: dict[Bag, list[Entry]] = {}
        for entry in self.children:
            for words in {*title_bags(entry.title), bag(entry.title.partition(",")[0])}:
                self._main.setdefault(words, []).append(entry)

    def resolve(self, reference: str) -> Entry | None:
        """The entry that a cross reference such as "Calculus, kidney" points to."""
        parts = [words for part in re.split(r",\s+", reference) if (words := bag(part))]
        if parts and parts[0] == bag("neoplasm"):
            behaviours = [part for part in parts if any(part | parts[0] == bag(name) for name in _BEHAVIOURS.values())]
            parts = [parts[0].union(*behaviours), *(part for part in parts if part not in behaviours)]
        for taken in (2, 1):
            for main in self._main.get(frozenset().union(*parts[:taken]), ()) if len(parts) >= taken else ():
                if found := _descend(main, frozenset().union(*parts[taken:])):
                    return found
        return None

    def terms(self) -> Iterator[tuple[Bag, str, bool, bool]]:
        """(bag, code, whether it names a catch-all, whether a cross reference led there)."""
        for entry, path, residual in self.walk([frozenset()]):
            if entry.code:
                yield from ((words, entry.code, residual, False) for words in path)
            reference = entry.see or ("" if entry.code else entry.see_also)
            target = self.resolve(reference) if reference else None
            if target is not None and target.see and not target.code:
                target = self.resolve(target.see)
            if target is not None:
                below = list(target.walk(path, residual)) if _size(target) <= MOST_BORROWED else []
                for other, other_path, catch_all in [(target, path, residual), *below]:
                    if other.code:
                        yield from ((words, other.code, catch_all, True) for words in other_path)

    def implications(self) -> Iterator[tuple[str, Bag]]:
        """One-word main terms that are a kind of neoplasm, or only another name for a word."""
        for entry in self.children:
            reference, words = entry.see or entry.see_also, title_bags(entry.title)[0]
            implied = bag(reference.replace("unspecified behavior", ""))
            renames = entry.see and not entry.children and len(implied) == 1 and len(entry.title) > 8
            if len(words) == 1 and (renames or (reference.startswith("Neoplasm") and len(implied) <= 4)):
                yield next(iter(words)), implied

    def conditions(self) -> set[str]:
        """The words of main terms that lead to several codes: those that name what is wrong, not where."""
        return (
            {word for entry in self.children if _size(entry) >= 6 for word in title_bags(entry.title)[0]}
            - QUALIFIERS
            - INCIDENTAL
        )


def _size(entry: Entry) -> int:
    return sum(1 + _size(child) for child in entry.children)


def _descend(entry: Entry, words: Bag) -> Entry | None:
    if not words:
        return entry
    steps = [(step, child) for child in entry.children for step in title_bags(child.title) if step <= words]
    for step, child in sorted(steps, key=lambda pair: -len(pair[0])):
        if (step or child.children) and (found := _descend(child, words - step)):
            return found
    return None


def _read_neoplasms(node: ElementTree.Element, column: str, title: str = "") -> Entry:
    children = [_read_neoplasms(child, column) for child in node.findall("term")]
    see = node.findtext("see", "")
    reference = f"{see}, {_BEHAVIOURS[column]}" if see else ""
    return Entry(
        title or node.findtext("title", ""),
        node.findtext(f"cell[@col='{column}']", "").strip("- "),
        reference,
        "",
        children,
    )
