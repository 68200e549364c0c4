"""The `icdchap` command. A module a command; each imports spaCy and other heavy packages only when it runs."""

import typer

from . import code, convert, corpus, evaluate, explain, export, package, review, serve, train
from .options import command

app = typer.Typer(
    name="icdchap",
    description="ICD coding of discharge summaries: chapter first, then codes, with evidence.",
    epilog="Exit codes: 0, done; 1, done, but some notes gave errors; 2, stopped; 130, interrupted.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

app.command("code")(command(code.code))
app.command("explain")(command(explain.explain))
app.command("convert")(command(convert.convert))
app.command("corpus")(command(corpus.corpus))
app.command("train")(command(train.train))
app.command("evaluate", cls=evaluate.EvaluateCommand)(command(evaluate.evaluate))
app.command("package")(command(package.package))
app.command("review")(command(review.review))
app.command("export")(command(export.export))
app.command("serve")(command(serve.serve))
