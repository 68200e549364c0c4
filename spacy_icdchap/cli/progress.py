"""Progress and errors of a long run, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator

from ..data.note import NoteError
from ..data.result import Result

ERRORS_SHOWN = 20


def with_progress(results: Iterable[Result], done: int = 0) -> Iterator[Result]:
    """A line that is redrawn in a terminal; elsewhere a new one twice a minute. A quick run shows only errors."""
    terminal = sys.stderr.isatty()
    wipe, end, interval = ("\r\x1b[K", "", 0.5) if terminal else ("", "\n", 30.0)
    started = shown = time.monotonic()
    errors = 0
    try:
        for count, result in enumerate(results, 1):
            if isinstance(result.note, NoteError) and (errors := errors + 1) <= ERRORS_SHOWN:
                print(f"{wipe}{result.note}", file=sys.stderr)
            if (now := time.monotonic()) - shown >= interval:
                shown = now
                line = f"{done + count:,} notes, {count / (now - started):,.0f} a second"
                print(f"{wipe}{line}", end=end, file=sys.stderr, flush=True)
            yield result
    finally:
        print(wipe, end="", file=sys.stderr, flush=True)
