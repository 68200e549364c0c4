"""The type of diabetes is given once, and then holds for each of its complications. Unstated, it is type 2."""

import math
import re

from .code_sheet import CodeSheet

RULE = "type of diabetes"
SHARED = 0.3  # The least that a complication's codes for both types must score together.
_TYPE_1 = re.compile(r"E10\.|250\.\d[13]")
_COMPLICATION = re.compile(r"E11\.[0-8].*|250\.[1-9]0")
_SAYS_TYPE_2 = re.compile(r"2|\bii\b", re.IGNORECASE)


def settle_type(sheet: CodeSheet) -> None:
    """The model splits its score between the types. This gives all of it to the one that the note states."""
    stated = [code for code, spans in sheet.mentions.items() if any(span["assertion"] == "present" for span in spans)]
    for code in filter(_COMPLICATION.fullmatch, stated):
        twin = f"E10{code[3:]}" if code.startswith("E") else f"{code[:-1]}1"
        rivals = [record for record in sheet.records if record["code"] in (code, twin) and not record["rule"]]
        score = round(1 - math.prod(1 - record["score"] for record in rivals), 4)
        if score < SHARED or not sheet.system.is_billable(twin):
            continue
        typed = any(_SAYS_TYPE_2.search(sheet.quote(span)["text"]) for span in sheet.mentions[code])
        right, wrong = (twin, code) if any(map(_TYPE_1.match, stated)) and not typed else (code, twin)
        if right not in sheet.assigned:
            sheet.add(right, score, rivals[0]["evidence"], RULE)
        if wrong in sheet.assigned and wrong not in sheet.mentions.keys() - {code}:
            sheet.withhold(wrong, RULE, heir=right)
