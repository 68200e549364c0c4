"""The pages in headless Chromium, worked by keyboard as a coder would."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import spacy_icdchap
from spacy_icdchap.review.actions import Reject
from spacy_icdchap.review.store import Store

webdriver = pytest.importorskip("selenium.webdriver", reason="needs selenium")

from selenium.webdriver import ActionChains, Keys  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1366,850"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*FLAGS.split(), *as_root, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, server, ready=".rows tr.current"):
        self.browser.get(f"{server.url}/#token={server.token}")
        self.expect(ready)

    def press(self, *keys):
        ActionChains(self.browser, 0).send_keys(*keys).perform()

    def texts(self, selector):
        script = "return Array.from(document.querySelectorAll(arguments[0]), (element) => element.textContent)"
        return self.browser.execute_script(script, selector)

    def expect(self, selector, text=""):
        WebDriverWait(self.browser, 30, 0.02).until(
            lambda _: any(text in found for found in self.texts(selector)), f"no {selector} with {text!r}"
        )

    def saved(self, label):
        self.expect("#status.saved", label)

    def pause(self):
        """The page takes a second finish within half a second for a slip of the finger."""
        ActionChains(self.browser).pause(0.55).perform()


@pytest.fixture
def page(browser, tmp_path):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    yield Page(browser)
    browser.get("about:blank")
    # Refusals that a test provokes are logged as network errors. A script error or a blocked load is a fault.
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def workbench(page, launch, store):
    def workbench():
        page.open(server := launch("review", "--store", store.path, "--no-browser"))
        return server

    return workbench


def test_a_note_whose_suggestions_are_right_takes_two_keystrokes(page, workbench, store, add):
    add("first", doubts={4: 0.5})
    add("second")
    workbench()
    page.press(Keys.ENTER)
    page.expect("h1", "first")
    page.press("f")
    page.expect("h1", "second")
    assert [store.get(key).sheet.status for key in (1, 2)] == ["finished", "new"]
    page.press("u")
    page.saved("Undid: Finished")
    assert (page.texts("h1"), store.get(1).sheet.status) == (["first"], "new")


def test_every_decision_from_the_keyboard(page, workbench, store, add):
    add("other")
    add("wanted", doubts={13: 0.5})
    workbench()
    page.press("/", "wante", Keys.ENTER)
    page.expect(".pager", "1 note")
    page.press(Keys.ENTER)
    page.expect("h1", "wanted")
    page.press("jxy")  # Faster than the server answers.
    page.saved("Accepted J18.9")
    page.press("p")
    page.saved("Made J18.9 the principal")
    page.press("js", "chemotherapy", Keys.ENTER)
    page.saved("Swapped D64.9 for D64.81")
    page.press("a", "E11", Keys.ENTER)
    page.saved("Added E11")
    page.press("a", "E10.9", Keys.ENTER)
    page.expect(".problem", "Excludes1")
    page.press("f")
    page.expect("dialog", "Finish in spite")
    page.press(Keys.ESCAPE)
    page.press("uu")
    page.saved("Undid: Added E11")
    page.press(Keys.ARROW_LEFT, "y")
    page.expect("dialog", "Add a code")
    page.press("M10.9", Keys.ENTER)
    page.saved("Added M10.9")
    page.press("/gout", Keys.ENTER, "v")
    page.saved("Added evidence for M10.9")
    page.press("h", "Asked Dr. Li", Keys.ENTER)
    page.expect(".rows", "No note matches")
    sheet = store.get(2).sheet
    assert (sheet.codes, sheet.principal) == (["J18.9", "D64.81", "M10.9"], "J18.9")
    assert (sheet.chapter_verdicts, sheet.evidence["M10.9"]) == ({13: True}, [[60, 64]])
    assert (sheet.status, sheet.comment) == ("held", "Asked Dr. Li")


def test_a_conflict_and_a_lost_server_are_never_shown_as_saved(page, workbench, store, add, decide):
    add()
    server = workbench()
    page.press(Keys.ENTER)
    page.expect("h1")
    decide(Reject(code="I10"), who="<i>Bo</i>")
    page.press("xf")
    page.expect("dialog", "<i>Bo</i>: Rejected I10")
    page.press("f", Keys.ESCAPE)
    assert (page.texts(".rejected .code"), len(store.get(1).history)) == (["I10"], 1)
    server.stop()
    page.press("y")
    page.expect("dialog", "cannot be reached")
    assert page.texts("#status") == ["Not saved"]


def test_the_browser_is_opened_with_a_link_that_works_once(page, launch, store, add, tmp_path, monkeypatch):
    add()
    link = tmp_path / "link"
    monkeypatch.setenv("BROWSER", "sh -c 'echo $0 > draft && mv draft link' %s")
    server = launch("review", "--store", store.path)
    WebDriverWait(page.browser, 30, 0.02).until(lambda _: link.exists())
    assert server.token not in link.read_text()
    page.browser.get(link.read_text())
    page.expect(".rows tr.current")
    assert page.browser.current_url == f"{server.url}/"
    page.browser.execute_script("sessionStorage.clear()")
    page.browser.get(link.read_text())
    page.expect("dialog", "Sign in")
    page.press("wrong", Keys.ENTER)
    page.expect("dialog", "not right")
    page.press(server.token, Keys.ENTER)
    page.expect("body:not(:has(dialog)) .rows tr.current")


def test_markup_stays_text_and_highlights_stay_right(page, launch, tmp_path):
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script>"
    text = f"🩸👩🏽‍⚕️ {markup}\r\n\r\nHospital Course:\r\n𝒳 No pneumonia.\r\n" + "Stable.\r\n" * 80
    text += "\r\nDischarge Diagnosis:\r\n🩸 Iron deficiency anemia\r\n🦶 sore big toe\r\n"
    (tmp_path / "notes.jsonl").write_text(json.dumps({"id": markup, "patient_id": "<b>p</b>", "text": text}))
    page.open(launch("review", "notes.jsonl", "--no-browser"))
    assert page.texts("td")[:2] == [markup, "<b>p</b>"]
    page.press(Keys.ENTER)
    page.expect("h1", markup)
    assert (page.texts(".note-text"), page.texts("main img, main script")) == ([text], [])
    assert "".join(page.texts("mark.current")) == "Iron deficiency anemia"
    assert page.texts("mark.negated") == ["pneumonia"]
    in_sight = "return document.querySelector('mark.current').getBoundingClientRect().bottom < innerHeight"
    assert not page.browser.execute_script(in_sight)
    page.press(Keys.ARROW_RIGHT)
    assert page.browser.execute_script(in_sight)

    page.press("/sore", Keys.ENTER)
    ActionChains(page.browser).key_down(Keys.SHIFT).send_keys(Keys.ARROW_RIGHT * 2).key_up(Keys.SHIFT).perform()
    page.press("a", "M10.9", Keys.ENTER)
    page.saved("Added M10.9")
    negated = page.browser.find_element("css selector", "mark.negated")
    page.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", negated)
    ActionChains(page.browser).double_click(negated).perform()
    page.press("v")
    page.saved("Added evidence for M10.9")
    with Store(tmp_path / "icdchap-review.sqlite") as store:
        assert [text[start:end] for start, end in store.get(1).sheet.evidence["M10.9"]] == ["pneumonia", "sore big toe"]


def test_the_openapi_page_works_offline(page, launch):
    server = launch("serve")
    page.open(server, ready="[data-path='/code']")
    page.browser.find_element("css selector", "[data-path='/code'] button").click()
    page.expect("[data-path='/code'] pre", "D50.9")
    loaded = page.browser.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert loaded and all(url.startswith(server.url) for url in loaded)


def test_open_correct_finish_export_train(page, launch, tmp_path, nlp):
    """This hospital's "iron deficiency anemia" is always from blood loss, so its coders swap D50.9 for D50.0."""

    def note(age, complaint):
        return (
            f"History of Present Illness:\nA {age}-year-old came in with {complaint}.\n\n"
            "Hospital Course:\nTreated with iron and sent home.\n\nDischarge Diagnosis:\nIron deficiency anemia"
        )

    def assigned(pipeline):
        codes = pipeline(note(59, "a poor blood count"))._.codes
        return [entry["code"] for entry in codes if entry["assigned"] and entry["code"].startswith("D50")]

    complaints = ["a low count", "a referral", "a low ferritin", "his wife", "a letter", "her son", "a friend", "news"]
    notes = [{"id": f"n{at}", "text": note(40 + at, complaint)} for at, complaint in enumerate(complaints)]
    (tmp_path / "notes.jsonl").write_text("".join(f"{json.dumps(item)}\n" for item in notes))
    assert assigned(nlp) == ["D50.9"]

    page.open(launch("review", "notes.jsonl", "--no-browser"))
    page.press(Keys.ENTER)
    for done in range(len(notes)):
        page.expect("#progress", f"{done} of {len(notes)}")
        page.expect(".note .state", "New")
        page.expect(".item.current", "D50.9")
        page.press("s", "blood loss", Keys.ENTER)
        page.saved("Swapped D50.9 for D50.0")
        page.pause()
        page.press("f")
    page.expect(".rows", "Every note is finished")
    page.press("2")
    page.expect(".figures", f"0 kept, {len(notes)} removed, {len(notes)} added")
    page.expect("svg.plot polyline.codes")
    page.press("3")
    page.expect("[data-format=corpus]")
    page.press(Keys.TAB * 7, Keys.ENTER)
    WebDriverWait(page.browser, 60, 0.1).until(lambda _: (tmp_path / "corpus.zip").exists())
    zipfile.ZipFile(tmp_path / "corpus.zip").extractall(tmp_path)

    command = [sys.executable, "-m", "spacy_icdchap", "train", "corpus", "--output", "retrained"]
    trained = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert trained.returncode == 0, trained.stderr
    assert assigned(spacy_icdchap.load(tmp_path / "retrained/model-best")) == ["D50.0"]
