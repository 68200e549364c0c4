"""Small SVG charts that need no style sheet or script, for a page or for a file of their own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

COLOURS = ("#1f6f8b", "#b4bcc4", "#c27a2c", "#5b8a5a", "#8b5a8b")
_INK, _FAINT, _GRID, _SHADE = "#24303a", "#5d6a75", "#e4e8eb", "#fbf1dc"
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 560, 300, 56, 544, 46, 256


@dataclass(frozen=True)
class Line:
    """Points (x, y), each perhaps with an interval (low, high)."""

    name: str
    points: Sequence[tuple[float, float]]
    intervals: Sequence[tuple[float, float]] = ()
    dashed: bool = False


def ticks(low: float, high: float, count: int = 5, past_end: bool = False) -> list[float]:
    """About `count` even steps of a round size, from `low` or below to `high` or above (above, with `past_end`)."""
    rough = (high - low if high > low else 1) / count
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough * (1 - 1e-9))
    marks = [round(n * step, 12) for n in range(math.floor(low / step) - 1, math.ceil(high / step) + 3)]
    first = max(at for at, mark in enumerate(marks) if mark <= low)
    last = min(at for at, mark in enumerate(marks) if mark > high or (mark == high and not past_end))
    return marks[first : max(last, first + 1) + 1]


def line_chart(
    title: str, lines: Sequence[Line], x_label: str, y_label: str, y_range: tuple[float, float] | None = None
) -> Markup:
    """`title` is for screen readers. The y axis covers `y_range`, or else 0 and the data."""
    xs = [x for line in lines for x, _ in line.points]
    ys = [y for line in lines for _, y in line.points] + [y for line in lines for ends in line.intervals for y in ends]
    plot = _Plot(ticks(min(xs), max(xs)), ticks(*(y_range or (min(0, *ys), max(ys)))))
    marks = []
    for line, colour in zip(lines, _colours(len(lines)), strict=True):
        path = " ".join(f"{plot.x(x):.1f},{plot.y(y):.1f}" for x, y in line.points)
        dashes = "5 4" if line.dashed else "none"
        marks.append(_tag("polyline", points=path, fill="none", stroke=colour, stroke_width=2, stroke_dasharray=dashes))
        for (x, _), (low, high) in zip(line.points, line.intervals, strict=False):
            marks.append(_tag("line", x1=plot.x(x), x2=plot.x(x), y1=plot.y(low), y2=plot.y(high), stroke=colour))
        if not line.dashed:
            marks += [_tag("circle", cx=plot.x(x), cy=plot.y(y), r=3.5, fill=colour) for x, y in line.points]
    return _svg(title, [*plot.axes(x_label, y_label), *marks, *_legend([line.name for line in lines])])


def histogram(
    title: str,
    edges: Sequence[float],
    counts: Mapping[str, Sequence[int]],
    x_label: str,
    shaded: tuple[float, float] | None = None,
    zones: Sequence[str] = (),
    marker: tuple[float, str] | None = None,
) -> Markup:
    """Bars side by side, each series as shares of its own total, so that a rare one shows.

    `zones` names what lies left of `shaded`, in it and right of it. `marker` is a dashed line and its name.
    """
    shares = {name: [100 * count / max(sum(series), 1) for count in series] for name, series in counts.items()}
    reach = [*edges, *(x for x in (*(shaded or ()), *(marker or ())[:1]) if math.isfinite(x))]
    plot = _Plot(ticks(min(reach), max(reach), 8), ticks(0, max(map(max, shares.values()))))
    parts = []
    if shaded:
        left, right = map(plot.x, shaded)
        parts.append(_tag("rect", x=left, y=_TOP, width=right - left, height=_BOTTOM - _TOP, fill=_SHADE))
        middle = (left + right) / 2
        # The outer names make room for that of a narrow band.
        places = min((_LEFT + left) / 2, middle - 44), middle, max((right + _RIGHT) / 2, middle + 44)
        for name, x, width in zip(zones, places, (left - _LEFT, right - left, _RIGHT - right), strict=False):
            if width > 0 and x <= _RIGHT:
                parts.append(_text(name, x, _TOP - 6, "middle"))
    parts += plot.axes(x_label, "% of the group")
    for at, (name, colour) in enumerate(zip(counts, _colours(len(counts)), strict=True)):
        for low, high, share, count in zip(edges, edges[1:], shares[name], counts[name], strict=False):
            width, height = (plot.x(high) - plot.x(low)) * 0.9 / len(counts), max(_BOTTOM - plot.y(share), 1.0)
            tip = _tag("title", f"{name}, {low:g} to under {high:g}: {count:,}")
            if count:
                x, y = plot.x(low) + at * width, _BOTTOM - height
                parts.append(_tag("rect", tip, x=x, y=y, width=width, height=height, fill=colour))
    if marker and math.isfinite(marker[0]):
        x = plot.x(marker[0])
        parts.append(_tag("line", x1=x, x2=x, y1=_TOP, y2=_BOTTOM, stroke=_INK, stroke_dasharray="4 3"))
        side, anchor = (5, "start") if x < _RIGHT - 120 else (-5, "end")
        parts.append(_text(marker[1], x + side, _TOP + 14, anchor, fill=_INK))
    return _svg(title, [*parts, *_legend([f"{name} ({sum(series):,})" for name, series in counts.items()])])


class _Plot:
    """Places values between the first and last tick of each axis."""

    def __init__(self, x_ticks: Sequence[float], y_ticks: Sequence[float]) -> None:
        self.x_ticks, self.y_ticks = x_ticks, y_ticks

    def x(self, value: float) -> float:
        return _LEFT + _along(value, self.x_ticks) * (_RIGHT - _LEFT)

    def y(self, value: float) -> float:
        return _BOTTOM - _along(value, self.y_ticks) * (_BOTTOM - _TOP)

    def axes(self, x_label: str, y_label: str) -> list[Markup]:
        parts = [_text(f"{tick:g}", self.x(tick), _BOTTOM + 17, "middle") for tick in self.x_ticks]
        for tick in self.y_ticks:
            parts.append(_tag("line", x1=_LEFT, x2=_RIGHT, y1=self.y(tick), y2=self.y(tick), stroke=_GRID))
            parts.append(_text(f"{tick:g}", _LEFT - 8, self.y(tick) + 4, "end"))
        parts.append(_text(x_label, (_LEFT + _RIGHT) / 2, _HEIGHT - 7, "middle"))
        return [*parts, _text(y_label, -(_TOP + _BOTTOM) / 2, 15, "middle", transform="rotate(-90)")]


def _along(value: float, marks: Sequence[float]) -> float:
    return min(max((value - marks[0]) / (marks[-1] - marks[0]), 0.0), 1.0)


def _colours(count: int) -> list[str]:
    return [COLOURS[at % len(COLOURS)] for at in range(count)]


def _legend(names: Sequence[str]) -> list[Markup]:
    parts, x = [], float(_LEFT)
    for name, colour in zip(names, _colours(len(names)), strict=True):
        parts += [_tag("rect", x=x, y=7, width=10, height=10, fill=colour), _text(name, x + 15, 16, fill=_INK)]
        x += 34 + 6.6 * len(name)
    return parts


def _text(text: str, x: float, y: float, anchor: str = "start", fill: str = _FAINT, **attributes: Any) -> Markup:
    return _tag("text", text, x=x, y=y, text_anchor=anchor, fill=fill, **attributes)


def _svg(title: str, parts: Sequence[Markup]) -> Markup:
    body = Markup().join([_tag("rect", width=_WIDTH, height=_HEIGHT, fill="#fff"), *parts])
    frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {_WIDTH} {_HEIGHT}", "width": _WIDTH}
    return _tag("svg", body, **frame, role="img", aria_label=title, font_family="system-ui, sans-serif", font_size=12)


def _tag(name: str, body: str = "", **attributes: Any) -> Markup:
    """The body and the values are escaped. An underscore in an attribute's name stands for a hyphen."""
    written = Markup().join(
        Markup(' {}="{}"').format(key.replace("_", "-"), f"{value:.1f}" if isinstance(value, float) else value)
        for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, body)
