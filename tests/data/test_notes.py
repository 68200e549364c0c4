import csv
import gzip
import io
import json
import sys

import openpyxl
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table

from spacy_icdchap.data.files import InputError
from spacy_icdchap.data.notes import Note, NoteError, NoteOptions, read_notes

ROWS = [("007", "NA"), ("8", 'Anemia; "severe",\nand café-au-lait spots')]
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def table(rows, header=("id", "text"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def json_lines(rows):
    return "".join(json.dumps({"id": note_id, "text": text}) + "\n" for note_id, text in rows)


def workbook(rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


def parquet(rows):
    data = io.BytesIO()
    write_table(pyarrow.Table.from_pylist([{"id": note_id, "text": text} for note_id, text in rows]), data)
    return data.getvalue()


def read(folder, name, content, **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_notes([folder / name], NoteOptions(**options)))


def pairs(items):
    return [(item.id, item.text if isinstance(item, Note) else None) for item in items]


SAVED = {
    "clean.csv": table(ROWS),
    "bom.csv": "\ufeff" + table(ROWS),
    "lf.csv": table(ROWS, lineterminator="\n"),
    "semicolons.csv": table(ROWS, delimiter=";"),
    "header.CSV": table(ROWS, (" Note ID ", "NOTE_TEXT")),
    "spaced.csv": table(ROWS).replace("id,", "id, ").replace("007,", "007, ").replace("8,", "8, "),
    "title.csv": "Discharges, March\r\n\r\n" + table(ROWS),
    "gaps.csv": table([(), ROWS[0], ("", ""), ROWS[1], ()]),
    "joined.csv": table(ROWS[:1]) + table(ROWS[1:]),
    "tabs.tsv": table(ROWS, delimiter="\t"),
    "tabs.txt": table(ROWS, delimiter="\t"),
    "zipped.csv.gz": gzip.compress(table(ROWS).encode()),
    "lines.jsonl": json_lines(ROWS),
    "lines.jsonl.gz": gzip.compress(json_lines(ROWS).encode()),
    "lines.json": json_lines(ROWS),
    "array.json": json.dumps([{"id": note_id, "text": text} for note_id, text in ROWS], indent=1),
    "book.xlsx": workbook([["Discharges"], [], ["ID", "Text"], ROWS[0], [], ROWS[1]]),
    "columns.parquet": parquet(ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_saved_reads_as_a_clean_one(tmp_path, name):
    assert pairs(read(tmp_path, name, SAVED[name])) == ROWS


@pytest.mark.parametrize(
    ("content", "expected"),
    [(json_lines(ROWS), ROWS), (table(ROWS), ROWS), ("Anemia, mild.\n", [("stdin", "Anemia, mild.\n")])],
)
def test_standard_input(monkeypatch, content, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content.encode()))))
    assert pairs(read_notes(["-"])) == expected


def test_excel_numbers_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in [("id", "text"), (7, "a"), (8.0, "b"), (9, "c" * 32_767)]:
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert pairs(read_notes([tmp_path / "a.xlsx"])) == [("007", "a"), ("8", "b"), ("9", None)]


def test_two_like_sheets_need_a_choice(tmp_path):
    book = openpyxl.Workbook()
    for sheet, row in zip((book.active, book.create_sheet("April")), ROWS, strict=True):
        sheet.append(("id", "text"))
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        list(read_notes([tmp_path / "a.xlsx"]))
    assert pairs(read_notes([tmp_path / "a.xlsx"], NoteOptions(sheet="April"))) == ROWS[1:]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,DESCRIPTION,CGID,ISERROR,TEXT",
            "1,2,3,2150-01-01,,,Discharge summary,Report,,,Anemia",
        ),
        ("note_id,subject_id,hadm_id,note_type,note_seq,charttime,storetime,text", "1,2,3,DS,4,,,Anemia"),
        ("note_id,person_id,note_date,note_title,note_text,visit_occurrence_id", "1,2,2020-01-01,Title,Anemia,3"),
    ],
    ids=["MIMIC-III", "MIMIC-IV", "OMOP"],
)
def test_warehouse_tables_need_no_options(tmp_path, header, row):
    (note,) = read(tmp_path, "a.csv", f"{header}\n{row}\n")
    assert (note.id, note.patient, note.admission, note.text) == ("1", "2", "3", "Anemia")


def test_categories_and_withdrawn_notes(tmp_path):
    rows = [(1, "Nursing", "", "a"), (2, "Discharge summary ", "", "b"), (3, "Discharge summary", 1, "c")]
    content = table(rows, ("ROW_ID", "CATEGORY", "ISERROR", "TEXT"))
    assert pairs(read(tmp_path, "a.csv", content, categories=("discharge summary",))) == [("2", "b"), ("3", None)]
    with pytest.raises(InputError, match="No note has the category 'DS'"):
        read(tmp_path, "a.csv", content, categories=("DS",))


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.csv", "id,note,summary\n1,Smith,Smith\n", "--text-column"),
        ("a.csv", "id,note_id,text\n1,2,Smith\n", "--id-column"),
        ("a.csv", "ward,text\n1,Smith\n", "--row-ids"),
        ("a.csv", "1,Smith has anemia\n", "--text-column"),
        ("a.csv", "id,text\n1,Smith\n".encode("utf-16"), "--encoding"),
        ("a.csv", "", "empty"),
        ("a.json", "", "empty"),
        ("a.csv.gz", "id,text\n1,Smith\n", "damaged"),
        ("a.xlsx", "Smith", "damaged"),
        ("a.parquet", "Smith", "damaged"),
        ("a.json", '[{"text": "Smith', "not valid JSON"),
        ("a.docx", "Smith", "--input-format"),
    ],
)
def test_an_unreadable_file_names_the_cause_and_quotes_nothing(tmp_path, name, content, advice):
    with pytest.raises(InputError, match=advice) as raised:
        read(tmp_path, name, content)
    assert name in str(raised.value) and "Smith" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"id,text\n1,a\n2,Smith, of Leeds\n3,c\n"),
        ("a.csv", b'id,text\n1,a\n2,"Smith\n3,c\n'),
        ("a.csv", b"id,text\n1,a\n2,Smith caf\xe9\n3,c\n"),
        ("a.jsonl", b'{"id":1,"text":"a"}\n{"id":2,"text":"Smith\n{"id":3,"text":"c"}\n'),
        ("a.jsonl", b'{"id":1,"text":"a"}\n{"id":2,"text":["Smith"]}\n{"id":3,"text":"c"}\n'),
        ("a.jsonl", b'{"id":1,"text":"a"}\n{"id":2,"text":null}\n{"id":3,"text":"c"}\n'),
    ],
)
def test_a_bad_row_costs_only_itself(tmp_path, name, content):
    items = read(tmp_path, name, content)
    assert pairs(items) == [("1", "a"), ("2", None), ("3", "c")]
    assert ", line " in items[1].place and "Smith" not in str(items[1])


def test_a_stated_encoding(tmp_path):
    assert pairs(read(tmp_path, "a.csv", table(ROWS).encode("cp1252"), encoding="cp1252")) == ROWS
    (error,) = read(tmp_path, "a.txt", "café".encode("cp1252"))
    assert "--encoding" in error.message


def test_a_file_cut_short_keeps_its_first_rows(tmp_path):
    rows = [(str(n), f"note {n**5}") for n in range(5_000)]
    *notes, error = read(tmp_path, "a.csv.gz", gzip.compress(table(rows).encode())[:-2_000])
    assert len(notes) > 1_000 and pairs(notes) == rows[: len(notes)]
    assert isinstance(error, NoteError) and "cut short" in error.message


def test_folders(tmp_path):
    for name in ("in/b.txt", "in/a/1.txt", "in/.hidden", "in/scan.pdf", "in/out.csv.partial/body", "other/2.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "in/link").symlink_to(tmp_path / "other")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    items = read_notes([tmp_path / "in"], skip=[tmp_path / "in/out.csv.partial"])
    assert pairs(items) == [("a/1", "x"), ("b", "x"), ("link/2", "x"), (None, None)]


def test_files_of_one_name_keep_distinct_ids(tmp_path):
    paths = [tmp_path / year / "1.txt" for year in ("2020", "2021")]
    for path in paths:
        path.parent.mkdir()
        path.write_text("x")
    assert [note.id for note in read_notes(paths)] == [str(path) for path in paths]


@quick
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives(tmp_path_factory, texts, delimiter):
    folder, rows = tmp_path_factory.getbasetemp(), [(f"0{n}", text) for n, text in enumerate(texts)]
    assert pairs(read(folder, "any.csv", table(rows, delimiter=delimiter))) == rows
    assert pairs(read(folder, "any.jsonl", json_lines(rows))) == rows


@quick
@given(st.binary(max_size=60) | st.text('",;\r\n{}[]:1a\0', max_size=60).map(str.encode))
def test_any_bytes_after_a_good_row_leave_it_whole(tmp_path_factory, tail):
    for name, head in (("tail.csv", table(ROWS)), ("tail.jsonl", json_lines(ROWS))):
        assert pairs(read(tmp_path_factory.getbasetemp(), name, head.encode() + tail))[:2] == ROWS
