"""Where the compiled tables live, and how they are read and written. The same table always gives the same bytes."""

import gzip
import json
from pathlib import Path
from typing import Any

TABLES = Path(__file__).parent / "tables"


def read_table(name: str) -> Any:
    return json.loads(gzip.decompress((TABLES / f"{name}.json.gz").read_bytes()))


def write_table(name: str, table: Any) -> None:
    data = json.dumps(table, separators=(",", ":"), sort_keys=True).encode()
    (TABLES / f"{name}.json.gz").write_bytes(gzip.compress(data, mtime=0))


def arrays_path(name: str) -> Path:
    return TABLES / f"{name}.npz"
