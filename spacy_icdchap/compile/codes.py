"""The code tables: descriptions, billable and chronic flags, and the GEMs."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from ..icd import get_system
from ..icd.storage import write_table
from ..icd.system import lineage
from .phrasing import is_residual
from .sources import RELEASES, Sources


@dataclass
class Tabular:
    """What the ICD-10-CM tabular list says of each code."""

    descriptions: dict[str, str] = field(default_factory=dict)
    inclusions: dict[str, list[str]] = field(default_factory=dict)
    excludes1: dict[str, list[str]] = field(default_factory=dict)


def read_rows(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="latin-1", newline="") as lines:
        yield from csv.reader(lines)


def read_tabular(path: Path) -> Tabular:
    tabular = Tabular()

    def notes(node: ElementTree.Element, *tags: str) -> list[str]:
        return [note.text or "" for tag in tags for note in node.findall(f"{tag}/note")]

    def visit(node: ElementTree.Element, sevenths: dict[str, str], excluded: list[str]) -> None:
        code, description = node.findtext("name", ""), node.findtext("desc", "")
        tabular.descriptions[code] = description
        tabular.inclusions[code] = notes(node, "inclusionTerm", "includes")
        tabular.excludes1[code] = excluded + notes(node, "excludes1")
        sevenths = {e.attrib["char"]: e.text or "" for e in node.findall("sevenChrDef/extension")} or sevenths
        children = node.findall("diag")
        for child in children:
            visit(child, sevenths, [])
        if not children:
            stem = (code if "." in code else code + ".").ljust(7, "X")
            for character, meaning in sevenths.items():
                # A note at S06 rules out later encounters after death.
                if not re.fullmatch(r"S06\...[78][DS]", stem + character):
                    tabular.descriptions[stem + character] = f"{description}, {meaning}"

    for section in ElementTree.parse(path).iter("section"):
        for category in section.findall("diag"):
            visit(category, {}, notes(section, "excludes1"))
    return tabular


def _write_gems(name: str, target: str, path: Path) -> None:
    gems: dict[str, list[str]] = defaultdict(list)
    for source, code, _, _, no_map, *_ in list(read_rows(path))[1:]:
        if no_map == "0":
            targets = gems[get_system(name).normalise(source)]
            if (dotted := get_system(target).normalise(code)) not in targets:
                targets.append(dotted)
    write_table(f"{name}.gems", gems)


def _write_codes(name: str, descriptions: dict[str, str], chronic_path: Path, gem_path: Path) -> None:
    parents = {ancestor for code in descriptions for ancestor in lineage(code)[1:]}
    rows = [[cell.strip("' ") for cell in row] for row in read_rows(chronic_path)]
    chronic = {get_system(name).normalise(row[0]) for row in rows if row[2] == "1"}

    def is_chronic(code: str) -> bool:
        return any(ancestor in chronic for ancestor in lineage(code))

    mapped = {get_system(name).normalise(row[0]) for row in list(read_rows(gem_path))[1:]}
    codes = sorted(descriptions.keys() | (parents if name == "icd9cm" else set()))
    table = {
        "release": RELEASES[name],
        "codes": codes,
        "descriptions": [descriptions.get(code, "") for code in codes],
        "billable": "".join(str(int(code not in parents)) for code in codes),
        "recent": "".join(str(int(code not in parents and code not in mapped)) for code in codes),
        "retired": sorted(code for code in mapped if code in parents or code not in descriptions),
        "chronic": "".join(str(int(is_chronic(code))) for code in codes),
        "unspecified": "".join(str(int("unspecified" in descriptions.get(code, "").lower())) for code in codes),
        "residual": "".join(str(int(is_residual(descriptions.get(code, "")))) for code in codes),
    }
    write_table(f"{name}.codes", table)


def compile_codes(sources: Sources, tabular: Tabular) -> None:
    icd9 = get_system("icd9cm")
    rows = list(read_rows(sources.icd9_descriptions))[1:]
    _write_codes("icd9cm", {icd9.normalise(row[0]): row[1] for row in rows}, sources.chronic_9, sources.gem_9_to_10)
    _write_codes("icd10cm", tabular.descriptions, sources.chronic_10, sources.gem_10_to_9)
    _write_gems("icd10cm", "icd9cm", sources.gem_10_to_9)
    _write_gems("icd9cm", "icd10cm", sources.gem_9_to_10)
