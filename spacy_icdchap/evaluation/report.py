"""Writes figures as JSON and as one self-contained HTML page, and sums them up for the terminal."""

import json
import math
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..icd import get_system
from .chapter_figures import FAULTY_FROM
from .charts import Line, histogram, line_chart
from .code_figures import FREQUENT_FROM
from .metrics import MIN_POSITIVES, Figure

FILES = ("metrics.json", "report.html")


def check_output(folder: Path, overwrite: bool) -> None:
    """Finds, before the work is done, what would stop the report from being written."""
    if existing := [folder / name for name in FILES if (folder / name).exists() and not overwrite]:
        raise FileExistsError(f"{existing[0]} exists. Choose another folder, or give --overwrite")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise NotADirectoryError(f"{nearest} is not a folder that can be written to. Choose another for the report")


def write_report(results: Mapping[str, Any], output_dir: Path | str, template: str = "report.html") -> None:
    """Writes `FILES` in the folder. Neither is replaced until both are whole."""
    folder = Path(output_dir)
    folder.mkdir(parents=True, exist_ok=True)
    contents = json.dumps(results, indent=1, allow_nan=False), _templates().get_template(template).render(results)
    drafts = [folder / f".{name}.partial" for name in FILES]
    for draft, content in zip(drafts, contents, strict=True):
        draft.write_text(content + "\n", encoding="utf-8")
    for draft, name in zip(drafts, FILES, strict=True):
        draft.replace(folder / name)


def format_figure(figure: Figure | float | None) -> str:
    """`0.612 (0.580 to 0.644)`, or as much of that as is known."""
    if not isinstance(figure, Mapping):
        return "-" if figure is None else f"{figure:.3f}"
    interval = "" if figure["low"] is None else f" ({figure['low']:.3f} to {figure['high']:.3f})"
    return format_figure(figure["value"]) + interval


def summary(results: Mapping[str, Any]) -> str:
    """The main figures as lines of text."""
    codes, calibration = results["codes"], results["calibration"]
    rows = {
        "Notes": f"{results['notes']:,}",
        **({"  that could not be coded": f"{results['failed_notes']:,}"} if results["failed_notes"] else {}),
        "Labels hit": f"{codes['hit']:,} of {codes['labelled']:,}",
        "Precision": codes["precision"],
        "Recall": codes["recall"],
        "Micro-F1": codes["f1"],
        "  constant baseline": codes["constant"]["f1"],
        "  at three characters": results["categories"]["f1"],
        **{f"  {name} codes": group["f1"] for name, group in (results["by_frequency"] or {}).items()},
        "Macro-F1": codes["macro_f1"],
        "MAP": codes["map"],
        "Micro-AUC": codes["micro_auc"],
        "Macro-AUC": codes["macro_auc"],
        **{f"Precision at {cut}": figure for cut, figure in codes["precision_at"].items()},
        f"Scored {calibration['confident_from']} or more": calibration["share"],
        "  of which right": calibration["precision"],
        "Chapter F1, by codes": results["chapters"]["by_codes"]["f1"],
    }
    if results["chapters"]["by_threshold"]:
        rows["Chapter F1, by threshold"] = results["chapters"]["by_threshold"]["f1"]
    if len(results["each_chapter"]) == 1:
        [chapter] = results["each_chapter"]
        rows["Notes wrong on any code"] = f"{chapter['wrong_notes']:,}"
        if chapter["sum"]:
            rows["Average precision of the sum"] = chapter["sum"]["average_precision"]
            rows["In the review band"] = chapter["sum"]["review_share"]
            rows["Errors outside it"] = chapter["sum"]["error_outside_review"]
    if results["principal"]:
        rows["Principal diagnosis"] = results["principal"]["suggested"]
        rows["  first listed diagnosis"] = results["principal"]["first_listed"]
        rows["  first listed and assigned"] = results["principal"]["first_assigned"]
    return "\n".join(f"{name:<30}{v if isinstance(v, str) else format_figure(v)}" for name, v in rows.items())


def _sum_chart(figures: Mapping[str, Any]) -> Markup:
    counts = figures["distribution"]
    # JSON has no infinity: a missing edge is a band that never starts.
    low, threshold, high = (
        never if figures[name] is None else figures[name]
        for name, never in (("reject_below", -math.inf), ("threshold", math.inf), ("accept_from", math.inf))
    )
    return histogram(
        "The distribution of chapter sums, with the bands",
        counts["edges"],
        {"Notes in the chapter": counts["in_chapter"], "Other notes": counts["in_rest"]},
        "Chapter sum",
        shaded=(low, high),
        zones=("reject", "review", "accept"),
        marker=(threshold, f"threshold {threshold:.3g}"),
    )


def _reliability_chart(calibration: Mapping[str, Any]) -> Markup:
    points = [(row["mean_score"], row["right"]) for row in calibration["reliability"] if row["right"] is not None]
    lines = [Line("Candidate codes", points), Line("Perfect calibration", [(0, 0), (1, 1)], dashed=True)]
    return line_chart("The share of codes that are right, by score", lines, "Score", "Share right", (0, 1))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "count": "{:,}".format,
        "number": format_figure,
        "system": lambda name: get_system(name).title,
        "sum_chart": _sum_chart,
        "reliability_chart": _reliability_chart,
    }
    templates.globals |= {"MIN_POSITIVES": MIN_POSITIVES, "FAULTY_FROM": FAULTY_FROM, "FREQUENT_FROM": FREQUENT_FROM}
    return templates
