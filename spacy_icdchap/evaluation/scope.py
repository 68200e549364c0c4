"""Which codes are scored, and which of a pipeline's codes answer a label."""

from collections.abc import Collection, Iterable

from ..icd import PROCEDURE_PREFIX, Chapter, CodeSystem


def category_of(code: str) -> str:
    """The first three characters; four for ICD-9-CM's E codes, and two for its procedures."""
    category = code.partition(".")[0]
    return category[: len(PROCEDURE_PREFIX) + 3] if code.startswith(PROCEDURE_PREFIX) else category


class Scope:
    """A pipeline of `system` and `chapters`, against labels in `label_system`.

    `ignore` holds prefixes and `only` whole codes, both in the labels' system.
    """

    def __init__(
        self,
        system: CodeSystem,
        label_system: CodeSystem,
        chapters: Iterable[Chapter] | None = None,
        ignore: Iterable[str] = (),
        only: Collection[str] | None = None,
    ) -> None:
        self.system, self.label_system = system, label_system
        self.chapters = tuple(chapters or system.chapters)
        self.mapped = system.name != label_system.name
        self.whole = len(self.chapters) == len(system.chapters)
        self.ignore = tuple(_prefix(typed, label_system) for typed in ignore)
        self.only = None if only is None else frozenset(only)
        self._numbers = {chapter.number for chapter in self.chapters}
        self._scored: dict[str, bool] = {}

    def is_scored(self, code: str) -> bool:
        """Whether a code from the pipeline counts. Across systems, one whose GEM targets are all left out does not."""
        if code not in self._scored:
            as_labels = self.system.gem(code) if self.mapped else [code]
            wanted = any(map(self._is_wanted, as_labels)) if as_labels else self.only is None
            self._scored[code] = wanted and self._is_covered(code)
        return self._scored[code]

    def answers(self, label: str) -> frozenset[str]:
        """The pipeline's codes that hit the label; none if it is not scored."""
        if not self._is_wanted(label):
            return frozenset()
        return frozenset(filter(self._is_covered, self.label_system.gem(label) if self.mapped else [label]))

    def is_unmapped(self, label: str) -> bool:
        return self.mapped and self._is_wanted(label) and not self.label_system.gem(label)

    def _is_wanted(self, label: str) -> bool:
        return not label.startswith(self.ignore) and (self.only is None or label in self.only)

    def _is_covered(self, code: str) -> bool:
        return self.whole or self.system.chapter_of(code) in self._numbers


def _prefix(typed: str, system: CodeSystem) -> str:
    """The dotted, upper-case form of the start of a code."""
    prefix = typed.strip().upper()
    if prefix.startswith(PROCEDURE_PREFIX.upper()):
        return PROCEDURE_PREFIX + prefix[len(PROCEDURE_PREFIX) :]
    if prefix and any(code.startswith(prefix) for code in system.codes):
        return prefix
    try:
        return system.normalise(prefix)
    except ValueError:
        raise ValueError(
            f"No {system.title} code starts with {typed[:12]!r}. Give prefixes to ignore in the labels' code system"
        ) from None
