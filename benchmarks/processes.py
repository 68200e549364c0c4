"""Starts what the benchmarks measure: a command, or a local Spark."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

# -P keeps the working folder off the path, as the installed `icdchap` does.
ICDCHAP = (sys.executable, "-P", "-m", "spacy_icdchap")
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: bytes


def run(*command: object) -> Run:
    """Exits with the command's messages if it fails. On Linux no peak is below the caller's own, so keep that small."""
    arguments = list(map(str, command))
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log, subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            sys.exit(f"{log.read().decode(errors='replace')}Exit code {process.returncode} from {' '.join(arguments)}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak, output)


@contextmanager
def spark_session(cores: int) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    quiet: dict[str, Any] = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    with SparkSession.builder.master(f"local[{cores}]").config(map=quiet).getOrCreate() as session:
        yield session
