"""`icdchap review`: the coder's workbench."""

import getpass
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options, server_options

if TYPE_CHECKING:
    from ..data.notes import NoteOptions

STORE = Path("icdchap-review.sqlite")
DEMO_STORE = Path("icdchap-demo.sqlite")


def review(
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="NOTES", help="Files or folders to import; - is standard input.")
    ] = None,
    store: Annotated[Path | None, typer.Option("--store", help=f"The review file.  [default: {STORE}]")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            "-m",
            metavar="NAME",
            help="The pipeline: by default the file's last one, or icd10cm. Without NOTES, recodes unfinished notes.",
        ),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help=f"Show bundled, model-written notes, in {DEMO_STORE}.")] = False,
    import_only: Annotated[bool, typer.Option("--import-only", help="Import, and start no server.")] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Print the link, and open no browser.")] = False,
    n_process: options.NProcess = 1,
    host: server_options.Host = "127.0.0.1",
    port: server_options.Port = None,
    token_file: server_options.TokenFile = None,
    public_url: server_options.PublicUrl = None,
    tls_cert: server_options.TlsCert = None,
    tls_key: server_options.TlsKey = None,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    id_column: options.IdColumn = None,
    text_column: options.TextColumn = None,
    patient_column: options.PatientColumn = None,
    admission_column: options.AdmissionColumn = None,
    category: options.Category = None,
    row_ids: options.RowIds = False,
) -> None:
    """Open the workbench, where a coder confirms or corrects the codes.

    Codes any input that `icdchap code` reads, and keeps the notes and every decision in one file. With no NOTES it
    reopens that file. `icdchap export` writes out the finished notes.

    \b
    Examples:
      icdchap review --demo
      icdchap review notes.csv
      icdchap review
      icdchap review --model my-pipeline --import-only
    """
    reading = options.note_options(locals())
    if demo and inputs:
        raise ValueError("--demo brings its own notes. Give either NOTES or --demo")
    if import_only and not (inputs or demo or model):
        raise ValueError("--import-only needs NOTES, or a --model to recode with")
    path = store or (DEMO_STORE if demo else STORE)
    with ExitStack() as stack:
        if not import_only:
            server_options.need_review_extra()
            from ..review.server import Server

            server = stack.enter_context(Server(host, port, token_file, public_url, tls_cert, tls_key))
        if demo:
            from ..data.notes import NoteOptions
            from ..review.importing import DEMO_NOTES

            inputs, reading = [DEMO_NOTES], NoteOptions()
        failed = _import(path, inputs, reading, model, n_process) if inputs or model else 0
        if not import_only:
            from ..review.store import Store
            from ..review.workbench import create_workbench

            alone = token_file is None and public_url is None
            app = create_workbench(stack.enter_context(Store(path)), server.access, _user_name() if alone else "")
            server.run(app, f"Workbench for {path}", open_browser=alone and not no_browser)
    if failed:
        raise typer.Exit(options.SOME_NOTES_FAILED)


def _import(path: Path, inputs: list[Path] | None, reading: NoteOptions, model: str | None, n_process: int) -> int:
    """Returns the number of notes that could not be stored."""
    from ..data.notes import list_files, read_notes
    from ..review.importing import Importer
    from ..review.store import Store
    from .progress import with_progress

    list_files(file for file in inputs or () if not file.is_dir())
    is_new = not path.exists()
    try:
        with Store(path, create=bool(inputs)) as store:
            importer = Importer(model or store.last_model() or "icd10cm")
            if inputs:
                notes = read_notes(inputs, reading, skip=store.files)
            else:
                notes = (stored.note for stored in store.notes(finished=False))
            for _ in with_progress(importer.run(store, notes, n_process)):
                pass
    finally:
        if is_new and path.exists():
            Store(path).remove_if_empty()
    added, recoded, unchanged, failed = (importer.counts[name] for name in ("added", "recoded", "unchanged", "failed"))
    typer.echo(
        f"Notes added: {added:,}. Coded anew: {recoded:,}. Left as they were: {unchanged:,}. Errors: {failed:,}.",
        err=True,
    )
    if not path.exists():
        raise ValueError("There is no note to review")
    return failed


def _user_name() -> str:
    with suppress(OSError):
        return getpass.getuser()
    return ""
