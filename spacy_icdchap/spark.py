"""Codes a Spark DataFrame through Arrow batches. Needs the `spark` extra."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path

import pyarrow
from spacy.language import Language
from spacy.util import load_config_from_str, load_model_from_config

from .coding import check_top
from .data.result_rows import arrow_schema
from .frames import check_id_name, code_column, find_note_columns
from .icd import SYSTEMS
from .loading import load

try:
    from pyspark.sql import DataFrame
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StringType, StructField, StructType
except ImportError as error:
    raise ImportError("Coding on Spark needs PySpark: pip install 'spacy-icdchap[spark]'") from error


@dataclass(frozen=True)
class _Parcel:
    """A pipeline on its way to the workers: a shipped one by name, and any other whole, under its digest."""

    name: str
    config: str = field(default="", repr=False)
    max_length: int = 0
    data: bytes = field(default=b"", repr=False, compare=False)


def code_spark(
    frame: DataFrame,
    model: str | Path | Language = "icd10cm",
    *,
    id_column: str | None = None,
    text_column: str | None = None,
    top: int | None = None,
) -> DataFrame:
    """A row for each note and code, as `code_dataframe` gives. Only the driver needs a pipeline of your own."""
    text_at, id_at = find_note_columns(frame.columns, id_column, text_column)
    if id_at is None:
        raise ValueError("DataFrame: found no id column, and Spark's rows have no order. Name one with id_column=")
    ids, texts = frame.schema[id_at], frame.schema[text_at]
    if not isinstance(texts.dataType, StringType):
        raise ValueError(f"The column {texts.name!r} holds {texts.dataType.simpleString()}. Cast it to string")
    check_top(top)
    name = check_id_name(ids.name)
    schema = StructType([StructField(name, ids.dataType), *from_arrow_schema(arrow_schema()).fields[1:]])
    # By position, since a name with a dot would be read as a path.
    notes = frame.toDF(*(f"c{at}" for at in range(len(frame.columns)))).select(f"c{id_at}", f"c{text_at}")
    return notes.mapInArrow(partial(_code_partition, parcel=_pack(model), name=name, top=top), schema)


def _pack(model: str | Path | Language) -> _Parcel:
    if isinstance(model, str) and model in SYSTEMS:
        return _Parcel(model)
    nlp = model if isinstance(model, Language) else load(model)
    data = nlp.to_bytes()
    return _Parcel(sha256(data).hexdigest(), nlp.config.to_str(), nlp.max_length, data)


@lru_cache(maxsize=2)
def _unpack(parcel: _Parcel) -> Language:
    """Spark keeps its Python workers between tasks, so each loads a pipeline once."""
    if not parcel.data:
        return load(parcel.name)
    nlp = load_model_from_config(load_config_from_str(parcel.config)).from_bytes(parcel.data)
    nlp.max_length = parcel.max_length
    return nlp


def _code_partition(
    batches: Iterable[pyarrow.RecordBatch], parcel: _Parcel, name: str, top: int | None
) -> Iterator[pyarrow.RecordBatch]:
    for notes in batches:
        ids, texts = notes.columns
        for positions, codes in code_column(_unpack(parcel), (text.as_py() for text in texts), top):
            yield codes.set_column(0, name, ids.take(positions))
