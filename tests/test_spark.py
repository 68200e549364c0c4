"""Runs on a local cluster: two executor processes, each with its own Python worker."""

import os
import shutil
import subprocess
import sys

import pandas
import pytest
from pyarrow.parquet import read_table

import spacy_icdchap

pyspark = pytest.importorskip("pyspark", reason="needs the spark extra")

from pyspark.sql import SparkSession  # noqa: E402

from spacy_icdchap.spark import code_spark  # noqa: E402

ANEMIA = "Discharge Diagnosis:\nIron deficiency anemia"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.chdir(tmp_path_factory.mktemp("spark"))
        options = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.executor.memory": "512m",
            "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "50",
        }
        session = SparkSession.builder.master("local-cluster[2,1,512]").config(map=options).getOrCreate()
        yield session
        session.stop()


def test_every_interface_gives_the_same_codes(spark, nlp, archive, tmp_path):
    frame = pandas.DataFrame(archive)
    frame.to_parquet(tmp_path / "notes.parquet")
    command = [sys.executable, "-m", "spacy_icdchap", "code", "notes.parquet", "--top", "10", "--n-process", "2"]
    subprocess.run([*command, "--output", "codes.parquet"], cwd=tmp_path, check=True)
    from_command = read_table(tmp_path / "codes.parquet").to_pylist()
    from_frame = spacy_icdchap.code_dataframe(frame, nlp, top=10).to_dict("records")
    from_spark = code_spark(spark.read.parquet(str(tmp_path / "notes.parquet")).repartition(4), top=10).collect()
    from_python = [{"id": note["id"], **entry} for note in archive for entry in nlp(note["text"])._.codes[:10]]

    def essence(rows):
        return sorted((r["id"], r["code"], r["score"], r["assigned"], r["principal"]) for r in rows if r["code"])

    assert len(from_python) > len(archive)
    assert essence(from_python) == essence(from_frame) == essence(from_command) == essence(from_spark)
    assert sorted(map(repr, from_command)) == sorted(repr(row.asDict()) for row in from_spark)


def test_each_worker_loaded_the_pipeline_once(spark):
    def loads(batches):
        import pyarrow

        from spacy_icdchap.spark import _unpack

        list(batches)
        yield pyarrow.record_batch({"pid": [os.getpid()], "loads": [_unpack.cache_info().misses]})

    notes = spark.range(16, numPartitions=6).selectExpr("id", "'anemia' AS text")
    assert len(code_spark(notes, top=1).collect()) == 16
    workers = {tuple(row) for row in notes.mapInArrow(loads, "pid long, loads long").collect()}
    assert [count for _, count in workers] == [1, 1]


def test_a_pipeline_that_only_the_driver_has(spark, nlp9, tmp_path):
    nlp9.to_disk(tmp_path / "own")
    notes = spark.sql(f"VALUES ({2**40}, '{ANEMIA}'), (2, ''), (NULL, NULL)").toDF("note.id", "text")
    codes = code_spark(notes, tmp_path / "own", top=1)
    shutil.rmtree(tmp_path / "own")
    found = [(row["note.id"], row["code"], row["error"] is None) for row in codes.collect()]
    assert found == [(2**40, "280.9", True), (2, "", True), (None, "", False)]


@pytest.mark.parametrize(("schema", "advice"), [("text string", "id_column="), ("id int, text binary", "Cast it")])
def test_unusable_columns_fail_on_the_driver(spark, schema, advice):
    with pytest.raises(ValueError, match=advice):
        code_spark(spark.createDataFrame([], schema))
