"""What the official tables and our own lists say of codes that meet in one note."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from ..wordlists import read_list
from .storage import read_table
from .system import CodeSystem, get_system


class CodeSet:
    """Codes given as prefixes and ranges of prefixes, such as "I50 I51.4-I51.7"."""

    def __init__(self, text: str) -> None:
        self._ranges = [(part.partition("-")[0], part.rpartition("-")[2] + "~") for part in text.split()]

    def __contains__(self, code: str) -> bool:
        for first, last in self._ranges:  # noqa: SIM110 (three times as fast as `any`)
            if first <= code <= last:
                return True
        return False


class Combination(NamedTuple):
    """When a note has a code from each of `parts`, it gets `code`, which replaces the parts numbered in `replaces`."""

    code: str
    parts: tuple[CodeSet, ...]
    replaces: tuple[int, ...]
    rule: str
    order: int  # The first that fits is applied first.


class Rules:
    """Routine symptoms are listed for ICD-10-CM only: ICD-9-CM codes take theirs through the GEMs."""

    def __init__(self, system: CodeSystem) -> None:
        self.system = system
        self._table = read_table(f"{system.name}.rules")
        self._rows = lru_cache(2**16)(self._symptom_rows)
        self.combinations_led_by = lru_cache(2**14)(self._combinations_led_by)

    @cached_property
    def history_codes(self) -> set[str]:
        return {*self._table["past"], *self._table["family"]}

    def history_runs(self, kind: str) -> dict[str, list[int]]:
        """For "past" or "family": each history code, with the starts and ends of the positions it stands for."""
        return self._table[kind]

    @cached_property
    def _symptoms(self) -> list[tuple[CodeSet, CodeSet]]:
        return [(CodeSet(symptoms), CodeSet(diseases)) for symptoms, diseases in read_list("symptoms")]

    def is_symptom(self, code: str) -> bool:
        """Whether it is routine for any disease."""
        return bool(self._rows(code, 0))

    def explains(self, disease: str, symptom: str) -> bool:
        """Whether the symptom is routine for the disease."""
        rows = self._rows(symptom, 0)
        return bool(rows and rows & self._rows(disease, 1)) and disease != symptom

    def _symptom_rows(self, code: str, column: int) -> int:
        """The rows of the list that hold the code in that column, as bits."""
        codes = self.system.as_icd10(code)
        return sum(
            1 << number for number, row in enumerate(self._symptoms) if any(each in row[column] for each in codes)
        )

    @cached_property
    def _own_combinations(self) -> list[Combination]:
        combinations: list[Combination] = []
        for name, code, rule, *parts in read_list("combinations"):
            if name == self.system.name:
                replaces = tuple(number for number, part in enumerate(parts) if part.startswith("!"))
                sets = tuple(CodeSet(part.lstrip("!")) for part in parts)
                combinations.append(Combination(code, sets, replaces, rule, len(combinations)))
        return combinations

    @cached_property
    def _links(self) -> dict[str, list[Combination]]:
        links, order = defaultdict(list), len(self._own_combinations)
        for base, partner, code in self._table["links"]:
            links[base].append(Combination(code, (CodeSet(base), CodeSet(partner)), (0,), "with", order))
        return links

    def _combinations_led_by(self, code: str) -> list[Combination]:
        """Those whose first part holds the code: our own, then the index's."""
        return [each for each in self._own_combinations if code in each.parts[0]] + self._links.get(code, [])

    def absorbs(self, code: str, part: str) -> bool:
        """Whether `code` is a combination that replaces `part`."""
        return any(part in replaced for replaced in self._replaced.get(code, ()))

    @cached_property
    def _replaced(self) -> dict[str, list[CodeSet]]:
        replaced: dict[str, list[CodeSet]] = defaultdict(list)
        for each in self._own_combinations:
            replaced[each.code] += [each.parts[number] for number in each.replaces]
        return replaced

    def is_combination(self, code: str) -> bool:
        return code in self._replaced

    def replaced_by(self, code: str, others: Collection[str]) -> list[str] | None:
        """If `code` is a combination of some of the others: those that it replaces. Otherwise None."""
        for each in self._own_combinations:
            if each.code == code:
                parts = [[other for other in others if other != code and other in part] for part in each.parts]
                if all(parts):
                    return [part for number in each.replaces for part in parts[number]]
        return None


@cache
def get_rules(system: str) -> Rules:
    return Rules(get_system(system))
