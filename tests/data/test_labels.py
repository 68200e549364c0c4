import json

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.data.files import InputError
from spacy_icdchap.data.findings import Findings
from spacy_icdchap.data.label_cells import parse_code, split_cell
from spacy_icdchap.data.labels import LabelOptions, read_labels
from spacy_icdchap.data.lost_zeros import other_readings
from spacy_icdchap.icd import SYSTEMS, get_system

ICD9 = get_system("icd9cm").billable_under("")


@pytest.fixture
def read(tmp_path):
    def read(content, name="labels.csv", findings=None, **options):
        if content is not None:
            (tmp_path / name).write_text(content, encoding="utf-8", newline="")
        labels = read_labels([tmp_path / name], LabelOptions(**options), findings or Findings())
        return {key: (each.codes, each.principal) for key, each in labels.codings.items() if not each.faulty}

    return read


@pytest.mark.parametrize(
    "content",
    [
        "note_id,code,seq_num\n007,I10,2\n007,D509,1\n",
        "note_id,code,seq_num\n007,I10,1\n007,D509,0\n",
        "\ufeffCodes for May\r\n\r\nNote ID; ICD-10 Code ;Is Primary\r\n007; i10 ;no\r\n;;\r\n007;d50.9;Yes\r\n",
        "id,principal diagnosis,secondary diagnoses\n007,D50.9,I10\n",
        "id,primary_dx,dx2,dx3\n007,D50.9,I10,\n",
        "id,note_id,code,principal\n1,007,I10,0\n2,007,D50.9,1\n",
        'id,code,principal\n007,"=""I10""",FALSE\n007,\'D50.9,TRUE\n',
    ],
)
def test_shapes_of_table(read, content):
    ((key, (codes, principal)),) = read(content, system="icd10cm").items()
    assert (key, sorted(codes), principal) == ("007", ["D50.9", "I10"], "D50.9")


def test_the_first_code_is_principal_only_when_asked(read):
    row = json.dumps({"id": 7, "codes": ["042", "2859"]})
    assert read(row, "a.jsonl", system="icd9cm") == {"7": (["042", "285.9"], None)}
    assert read(row, "a.jsonl", system="icd9cm", first_is_principal=True) == {"7": (["042", "285.9"], "042")}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.data(), st.sampled_from(SYSTEMS), st.sampled_from([";", ", ", " ", "|", "\n", "', '"]), st.booleans())
def test_a_list_in_a_cell_however_it_is_typed(data, system, mark, brackets):
    codes = data.draw(st.lists(st.sampled_from(get_system(system).codes), max_size=5))
    typed = [data.draw(st.sampled_from([code, code.lower(), code.replace(".", "")])) for code in codes]
    cell = f"['{mark.join(typed)}']" if brackets else mark.join(typed)
    assert [parse_code(item, system) for item in split_cell(cell)] == codes


@settings(derandomize=True, max_examples=300)
@given(st.text(max_size=12), st.sampled_from(SYSTEMS), st.booleans())
def test_any_item_is_a_stable_code_or_an_error(item, system, procedure):
    try:
        code = parse_code(item, system, procedure)
    except ValueError as error:
        assert "well-formed" in str(error)
    else:
        assert parse_code(code, system) == code


def test_the_system_is_never_guessed(read):
    with pytest.raises(InputError, match="never guessed"):
        read("id,code\n1,E8889\n")
    assert read("id,code\n1,E8889\n", system="icd9cm")["1"][0] == ["E888.9"]
    assert read("id,code,system\n1,E8889,ICD-10-CM\n")["1"][0] == ["E88.89"]
    mixed = "id,code,icd_version\n1,E8889,9\n2,E8889,10\n"
    assert read(mixed, system="icd10cm") == {"2": (["E88.89"], None)}
    with pytest.raises(InputError, match="mix"):
        read(mixed)
    assert read("id,icd9cm,icd10cm\n1,401.9,I10\n", system="icd9cm")["1"][0] == ["401.9"]


def test_a_bad_row_costs_its_note_and_quotes_no_text(read):
    findings = Findings()
    content = "id,code\n1,I10\n1,Mrs Quill has gout\n2,I10\n3,I10\n,D50.9\n4,I1O0.99999\n5,I10\n"
    assert set(read(content, system="icd10cm", findings=findings)) == {"2", "5"}
    assert [error.place[-6:] for error in findings.errors] == ["line 3", "line 6", "line 7"]
    assert "Mrs" not in str(findings.errors)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,code\n1,4019\n2,2859\n3,V270\n", "check --system"),
        ("id,hadm_id,code\n1,2,I10\n", "--label-id-column"),
        ("id,code,icd_code\n1,I10,I10\n", "--code-column"),
        ("id,ward\n1,East\n", "no code column"),
        ("id,code\n", "found no ICD-10-CM codes"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, system="icd10cm")


@settings(derandomize=True, max_examples=500)
@given(st.sampled_from([code for code in ICD9 if code[0].isdigit()]), st.booleans())
def test_a_code_that_lost_zeros_is_among_the_readings(code, dotted):
    typed = code if dotted else code.replace(".", "")
    number = f"{float(typed):g}"
    assert number == typed or code in other_readings(number)


@pytest.mark.parametrize(("cell", "meant"), [("38.9", "038.9"), ("428", "428.0"), ("42", "042"), ("389", "038.9")])
def test_lost_zeros_stop_the_reading(read, cell, meant):
    with pytest.raises(InputError, match=rf"line 3: {cell} may be .*{meant}.*as text"):
        read(f"id,code\n1,401.9\n2,{cell}\n", system="icd9cm")


def test_short_codes_that_were_typed_so_are_kept(read):
    assert read("id,code\n1,038.9\n2,428\n", system="icd9cm")["2"][0] == ["428"]
    assert read("id,code\n1,250\n2,428\n", system="icd9cm")["2"][0] == ["428"]
    assert read("id,code\n1,401.9\n2,428\n", system="icd9cm", codes_as_typed=True)["2"][0] == ["428"]


def test_an_excel_number_is_ambiguous_where_the_same_text_is_not(read, tmp_path):
    def book(*codes):
        pandas.DataFrame({"id": [4111, 2], "code": pandas.Series(codes, dtype=object)}).to_excel(tmp_path / "a.xlsx")
        return read(None, "a.xlsx", system="icd9cm")

    assert book("4111", 4019) == {"4111": (["411.1"], None), "2": (["401.9"], None)}
    with pytest.raises(InputError, match=r"4111 may be 041\.11"):
        book(4111, "042")
