import math
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.evaluation.charts import Line, histogram, line_chart, ticks

SVG = "{http://www.w3.org/2000/svg}"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(-(10**6), 10**6), st.integers(0, 10**6), st.booleans())
def test_ticks_cover_the_range_in_few_steps(start, width, past_end):
    low, high = start / 1000, (start + width) / 1000
    marks = ticks(low, high, 5, past_end)
    assert marks[0] <= low and (marks[-1] > high if past_end else marks[-1] >= high)
    assert 2 <= len(marks) <= 8 and marks == sorted(set(marks))


def test_a_line_chart_is_an_svg_file_in_which_names_stay_text():
    line = Line("<b>&", [(0, 0.3), (50, 0.5), (500, 0.7)], [(0.2, 0.4), (0.4, 0.6), (0.6, 0.8)])
    chart = ElementTree.fromstring(line_chart('a "curve"', [line], "Notes", "F1"))
    assert chart.get("aria-label") == 'a "curve"'
    assert "<b>&" in [text.text for text in chart.iter(f"{SVG}text")]
    heights = [float(dot.get("cy")) for dot in chart.iter(f"{SVG}circle")]
    assert len(heights) == 3 and heights == sorted(heights, reverse=True)


def test_a_histogram_takes_an_empty_group_and_a_band_without_end():
    zones = ("reject", "review", "accept")
    drawn = histogram("Sums", [0, 1, 2], {"in": [0, 0], "out": [3, 1]}, "Sum", (1, math.inf), zones, (math.inf, "t"))
    chart = ElementTree.fromstring(drawn)
    assert [tip.text for tip in chart.iter(f"{SVG}title")] == ["out, 0 to under 1: 3", "out, 1 to under 2: 1"]
    assert {text.text for text in chart.iter(f"{SVG}text")} & set(zones) == {"reject", "review"}
