"""Looks codes up as a coder would: by the start of a code, or by words of descriptions and terms."""

from bisect import bisect_left
from functools import cache

import numpy as np

from ..icd import get_system
from .arrays import expand
from .terms import get_terms
from .vocabulary import Route, get_vocabulary
from .words import stem, words_of

MOST_WORDS = 8


def search_codes(system: str, query: str, limit: int = 20) -> list[str]:
    """Billable codes, best first. The last word may be unfinished."""
    table, terms, vocabulary = get_system(system), get_terms(system), get_vocabulary()
    typed = query.strip().upper().replace(".", "")
    if typed[-1:].isalnum() and any(map(str.isdigit, typed[:2])) and " " not in typed:
        cut = 4 if system == "icd9cm" and typed.startswith("E") else 3
        if codes := table.billable_under(f"{typed[:cut]}.{typed[cut:]}".rstrip(".")):
            return codes[:limit]
    spelt = [
        senses[0].expansion if (senses := vocabulary.senses_of(token)) else token
        for token in query.split()[:MOST_WORDS]
    ]
    forms = words_of(" ".join(spelt))[:MOST_WORDS]
    hits = np.zeros(len(terms.size))
    for place, form in enumerate(forms, 1):
        words = [word for word, route in vocabulary.read(form, form) if route != Route.IMPLIED]
        if place == len(forms) and stem(form) not in vocabulary.ids and len(form) >= 3:
            words += range(bisect_left(_stems(), form), bisect_left(_stems(), form + "~"))
        wanted = np.zeros(len(vocabulary.weights), bool)
        wanted[words] = True
        hits += wanted[terms.words].any(axis=0)
    rows = np.flatnonzero(hits >= max(hits.max() - (hits.max() > 2), 1))
    rows = rows[np.lexsort((terms.weight[rows], terms.size[rows], -hits[rows]))][: 20 * limit]
    named = terms.codes[expand(terms.code_bounds[rows], terms.code_bounds[rows + 1])[1]].tolist()
    relatives = [relative for code in named[:1] for relative in terms.family(code).tolist()]
    side = vocabulary.qualifiers[[vocabulary.ids.get(stem(form), -1) for form in forms]].sum()
    exact = [code for code in relatives if side and terms.qualifiers[code] & side == side]
    return [table.codes[code] for code in dict.fromkeys(exact[:3] + named + relatives)][:limit]


@cache
def _stems() -> list[str]:
    return list(get_vocabulary().ids)
