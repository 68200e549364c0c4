"""An explanation as text, coloured or plain."""

import re

import typer

from .content import Content

# A note's control characters could move the cursor, retitle the window or reverse the text.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = {"principal": "green", "assigned": "green", "accept": "green", "review": "yellow", "withheld": "red"}


def _safe(text: str) -> str:
    return _CONTROLS.sub("\ufffd", re.sub("\r\n?|[\f\v]", "\n", text))


def render_text(content: Content, color: bool) -> str:
    """Evidence stands in braces with its codes, so that it shows without colour too."""
    lines = [typer.style(_safe(content.title), bold=True), "", _note(content).rstrip(), ""]
    lines.append(typer.style(f"{'Chapter':<7} {'Sum':>6} {'Prob.':>5}  {'Band':<6}  Title and entities", bold=True))
    for chapter in content.chapters:
        band = typer.style(f"{chapter['band']:<6}", fg=_COLOURS.get(chapter["band"]))
        figures = f"{chapter['number']:<7} {chapter['sum']:6.2f} {chapter['probability']:5.2f}"
        lines.append(f"{figures}  {band}  {chapter['title']}")
        if chapter["terms"]:
            lines.append(f"{'':30}{_safe(chapter['terms'])}")
    if not content.chapters:
        lines.append("Every chapter was rejected.")
    lines += ["", typer.style(f"{'Code':<10} {'Score':>5}  {'Status':<12}  Description and evidence", bold=True)]
    for entry in content.codes:
        status = typer.style(f"{entry['status']:<12}", fg=_COLOURS.get(entry["status"], "yellow"))
        rule = f" (rule: {entry['rule']})" if entry["rule"] else ""
        lines.append(f"{entry['code']:<10} {entry['score']:5.2f}  {status}  {entry['description']}{rule}")
        lines += [f'{"":32}"{_safe(quote)}"' for quote in entry["quotes"]]
    if not content.codes:
        lines.append("No code was found.")
    text = "\n".join(lines)
    return text if color else re.sub(r"\x1b\[\d+m", "", text)


def _note(content: Content) -> str:
    parts: list[str] = []
    before: list[str] = []
    for piece in content.pieces:
        if piece.section:
            parts.append("\n" if parts and not parts[-1].rstrip(" \t").endswith("\n") else "")
            parts.append(typer.style(f"-- {piece.section} --", fg="cyan") + "\n")
        text = _safe(piece.text)
        if piece.codes:
            opening = "{" * len(set(piece.codes) - set(before))
            closing = "".join(f" | {code}}}" for code in reversed(piece.ending))
            text = typer.style(opening + text + closing, fg="green" if piece.assigned else "yellow", bold=True)
        parts.append(text)
        before = piece.codes
    return "".join(parts)
