"""Each case marks where a section starts as <name>."""

import re

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.text.sections import SECTIONS
from spacy_icdchap.wordlists import read_phrases

MARK = re.compile(r"<(\w+)>")
SHORT = {
    "dx": "discharge_diagnosis",
    "course": "hospital_course",
    "fh": "family_history",
    "hpi": "history_of_present_illness",
    "pmh": "past_medical_history",
    "todo": "followup_instructions",
    "advice": "discharge_instructions",
    "pre": "preamble",
}
LAYOUTS = {
    "mimic-iii": "<pre>Admission Date:  [**2101-3-4**]\n\nService: MEDICINE\n\n<allergies>Allergies:\nCodeine\n\n"
    "<other>Attending:[**First Name3 (LF) 12**]\n<chief_complaint>Chief Complaint:\ncough\n\n"
    "<procedures>Major Surgical or Invasive Procedure:\nnone\n\n<hpi>History of Present Illness:\nUnwell.",
    "mimic-iv": "<pre> \nName:  ___   Unit No:   ___\n \n<pmh>Past Medical History:\ngout\n \n"
    "<social_history>Social History:\n___\n<fh>Family History:\nNC\n \n<course>Brief Hospital Course:\nWell.",
    "dictated": "<hpi>HISTORY OF THE PRESENT ILLNESS:  Cough.  <course>HOSPITAL COURSE:  Well.  <dx>DIAGNOSES:  Gout.",
    "commas": "<fh>FAMILY HISTORY:,  Gout.,<dx>DISCHARGE DIAGNOSES:,1.  Asthma.,<course>HOSPITAL COURSE: , Well.",
    "commas, no colon": "<allergies>ALLERGIES,1.  Sulfa.,<dx>FINAL DIAGNOSES,1.  Gout.",
    "comma before colon": "<dx>DIAGNOSIS,:  Gout.,<course>HOSPITAL COURSE,:  Well.",
    "lower case": "<fh>family history:\ngout\n<dx>discharge diagnosis:\nasthma",
    "lower case, no colon": "<fh>family history\ngout in father\n\n<dx>discharge diagnoses\nasthma",
    "no colon": "<fh>FAMILY HISTORY\n\nGout.\n\n<dx>Final Diagnosis\nAsthma",
    "repeated": "<dx>Diagnosis:\nGout\n<dx>Diagnosis:\nAsthma",
    "empty": "<fh>Family History:\n<allergies>Allergies:\n<dx>Discharge Diagnosis:",
    "empty on one line": "<fh>Family History: <dx>Discharge Diagnosis: Gout",
    "breaks lost": "<fh>Family History: gout in father <course>Brief Hospital Course: well <dx>Diagnosis: asthma",
    "breaks lost, lower case": "<fh>family history: gout in father <dx>discharge diagnosis: asthma",
    "breaks and colons lost": "<fh>FAMILY HISTORY Father had gout <course>HOSPITAL COURSE She did well.",
    "breaks and spaces lost": "<fh>Family History:Gout.<dx>Discharge Diagnosis:Asthma",
    "markdown": "<allergies>## Allergies\nSulfa\n<course>### Hospital course\nWell.\n<dx># Discharge Diagnosis\nGout",
    "bold": "<fh>**Family History:** gout\n<dx>**Discharge Diagnosis**: asthma\n<course>**Course**\nWell.",
    "ruled": "<fh>=== FAMILY HISTORY ===\nGout\n<dx>Discharge Diagnosis\n-------------------\nAsthma",
    "numbered": "<fh>1. Family History\nGout\n<course>2) Hospital course: well\n<dx>3. DIAGNOSES\nAsthma",
    "dash": "<fh>Family history - gout\n<dx>Final diagnoses - asthma",
    "plural in brackets": "<dx>DISCHARGE DIAGNOSIS(ES): Gout\n<procedures>PROCEDURE(S): None",
    "ampersand": "<assessment_and_plan>Assessment & Plan: Gout",
    "indented": "<pre>Seen today.\n   <dx>Discharge Diagnosis :\n\tGout",
    "subheadings": "<dx>Discharge Diagnosis:\nPRIMARY:\nGout\n\nSECONDARY:\nAsthma",
    "mid-sentence": "<course>Hospital Course:\nHer family history was not taken, and the discharge diagnosis is gout.",
    "mid-sentence colon": "<course>Course:\nShe has a strong family history: two aunts. We made the diagnosis: gout.",
    "opens a sentence": "<course>Course:\nFamily history was not taken. Allergies were reviewed.",
    "wrapped": "<course>Course:\nShe was too unwell on arrival for us to ask about her\nfamily history\nor her habits.",
    "in capitals": "<course>COURSE: HER FAMILY HISTORY WAS NOT TAKEN.",
    "list items": "<dx>Diagnoses:\n1. Allergies\n2. Family History Of Gout\n3. Drug allergies\n- Surgery\nPE\nAsthma",
    "allergies end with their paragraph": "<allergies>Allergies: sulfa\n\n<other>A man of 60 with gout.",
    "the story goes on": "<fh>Family history: gout in father. <other>She was admitted with asthma.",
    "relatives go on": "<fh>Family History:\nMother: gout. She was treated with colchicine.\nFather: asthma",
    "unknown heading": "<advice>Instructions: rest.  <other>SURGEON'S NOTE: gout.",
    "unknown title": "<advice>INSTRUCTIONS\n\nRest.\n\nDrink.\n\n<other>LATE ENTRY\n\nGout.",
    "a label": "<course>Course:\nWell.\n<advice>Diet: regular\n<other>Anemia: transfused",
    "problems after to-dos": "<todo>TRANSITIONAL ISSUES:\n[] Repeat the film\n\n<course># Pneumonia\nTreated.",
}


def extractor(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("section_extractor", config=config)
    return nlp


@pytest.fixture(scope="module")
def sections():
    return extractor()


def layout(doc):
    return [(span.label_, span.text.strip()) for span in doc.spans["sections"]]


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(nlp, name, newline):
    parts = MARK.split(LAYOUTS[name].replace("\n", newline))
    doc = nlp("".join(parts[::2]))
    assert doc.text == "".join(parts[::2])
    assert layout(doc) == [(SHORT.get(a, a), b.strip()) for a, b in zip(parts[1::2], parts[2::2], strict=True)]


def test_no_heading_is_listed_twice():
    headings = [heading for _, heading in read_phrases("headings")]
    assert len(headings) == len(set(headings))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(list(read_phrases("headings"))), min_size=1, max_size=5),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from([":\n", ": ", ":,  ", " :\r\n"]),
    st.sampled_from(["\n", "\n\n", "\r\n", "  "]),
)
def test_listed_headings_are_found_in_any_order_and_case(sections, headings, case, colon, gap):
    doc = sections(gap.join(f"{case(text)}{colon}Seen today." for _, text in headings))
    assert [span.label_ for span in doc.spans["sections"]] == [section for section, _ in headings]


FRAGMENTS = ["Family History", "ALLERGIES", "diagnosis", "Plan", "gout", "No", "She presented", "1", "A", "of", "é"]
FRAGMENTS += [*":,.#*-) \n", "\n\n", "\r\n", " ", " "]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join), min_size=1, max_size=4))
def test_sections_cover_any_note_in_any_batch(nlp, texts):
    pipe = nlp.get_pipe("section_extractor")
    for text, doc in zip(texts, list(pipe.pipe(map(nlp.make_doc, texts))), strict=True):
        assert layout(doc) == layout(pipe(nlp.make_doc(text)))
        assert "".join("".join(part for _, part in layout(doc)).split()) == "".join(text.split())
        assert {name for name, _ in layout(doc)} <= set(SECTIONS)


NOTE = "Seen today.\nHPI: cough\nFamily History: gout\nPMH: asthma\nResults: clear\nCourse: well\nDiagnosis: flu"


@pytest.mark.parametrize(
    ("keep", "summary"),
    [
        ("all", NOTE),
        ("default", NOTE.replace("Family History: gout\n", "")),
        ("paper", "HPI: cough\nResults: clear\nCourse: well\nDiagnosis: flu"),
        (["past_medical_history"], "PMH: asthma"),
        (["allergies"], NOTE),
    ],
)
def test_the_short_summary_is_the_kept_sections_or_else_the_note(keep, summary):
    assert extractor(keep=keep)(NOTE)._.short_summary == summary


def test_users_add_headings_and_sections():
    headings = {"discharge_diagnosis": ["Coded Condition:"], "nursing": ["ward note", "plan"]}
    nlp = extractor(headings=headings, keep=["nursing"])
    doc = nlp("CODED CONDITIONS\nGout\nWard notes: slept\nPlan: home")
    assert [name for name, _ in layout(doc)] == ["discharge_diagnosis", "nursing", "nursing"]
    assert doc._.short_summary == "Ward notes: slept\nPlan: home"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"keep": "most"}, "default, paper, all"),
        ({"keep": ["course"]}, "unknown sections: course"),
        ({"headings": {"nursing": [" : "]}}, "'nursing' is empty"),
        ({"headings": {"nursing": "ward note"}}, "list"),
    ],
)
def test_bad_settings_are_refused(config, message):
    with pytest.raises(ValueError, match=message):
        extractor(**config)
