"""The README and the pages in docs/: their Python runs, their commands parse, and their links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

from spacy_icdchap.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ICDCHAP = typer.main.get_command(app)
JAVA = shutil.which("java") or os.environ.get("JAVA_HOME")
SMALL_SPARK = {
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dspark.ui.enabled=false",
}
# A block that holds one of these words cannot run here.
MISSING = {
    word: need
    for word, need, present in [
        ("spark", "the spark extra and Java", find_spec("pyspark") and JAVA),
        ("en_icdchap_ch4", "the package en_icdchap_ch4", find_spec("en_icdchap_ch4")),
    ]
    if not present
}


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page, *languages):
    return [token for token in tokens_of(page) if token.type == "fence" and token.info in languages]


def commands_in(script):
    """The arguments of each `icdchap` command in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        if "icdchap" not in line:
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for _, words in groupby(lexer, lambda word: set(word) <= set("();<>|&")):
            match [word for word in words if word != "$" and not re.match(r"[A-Z_]+=", word)]:
                case ["icdchap", *arguments] | ["python", "-m", "spacy_icdchap", *arguments]:
                    yield arguments


def parse(arguments):
    """Raises as the command would on an unknown option, a missing argument or a bad value. Runs nothing."""
    name, *rest = arguments
    command, rest = (ICDCHAP, arguments) if name.startswith("-") else (ICDCHAP.commands[name], rest)
    try:
        command.make_context(name, list(rest))
    except typer.Exit:
        assert {"-h", "--help"} & set(arguments)


def links_of(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    links = (urlsplit(target) for token in inline if (target := token.attrGet("href") or token.attrGet("src")))
    return [link for link in links if not link.scheme]


def anchors_of(page):
    """As GitHub names them."""
    tokens = tokens_of(page)
    headings = (tokens[at + 1].children for at, token in enumerate(tokens) if token.type == "heading_open")
    titles = ("".join(child.content for child in heading) for heading in headings)
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, "python")], ids=lambda page: page.name)
def test_the_python_of_a_page_runs_as_one_script(page, tmp_path):
    script, left_out = "", []
    for block in blocks_of(page, "python"):
        if needs := [need for word, need in MISSING.items() if word in block.content]:
            left_out.append(f"the block at line {block.map[0] + 1} of {page.name} needs {' and '.join(needs)}")
        else:  # Padded, so that a traceback gives the page's line numbers.
            script += "\n" * (block.map[0] + 1 - script.count("\n")) + block.content
    (tmp_path / "example.py").write_text(script, encoding="utf-8")
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, env=os.environ | SMALL_SPARK, check=True, timeout=600)
    if left_out:
        pytest.skip("; ".join(left_out))


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(arguments, id=f"{page.name}: {shlex.join(arguments)}")
        for page in PAGES
        for block in blocks_of(page, "sh", "bash", "shell", "console")
        for arguments in commands_in(block.content)
    ],
)
def test_a_command_in_the_docs_parses(arguments):
    parse(arguments)


@pytest.mark.parametrize("name", ICDCHAP.commands)
def test_the_examples_in_a_help_text_parse(name):
    examples = list(commands_in(ICDCHAP.commands[name].callback.__doc__.partition("Example")[2]))
    assert examples
    for arguments in examples:
        parse(arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in links_of(page):
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and unquote(link.fragment) not in anchors_of(target)):
            broken.append(link.geturl())
    assert not broken
