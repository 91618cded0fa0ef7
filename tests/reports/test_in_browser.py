"""The pages in a real browser. The measurement holds every verdict, far down a long module."""

import os
import shutil
from dataclasses import replace

import pytest
from measurements import module_with
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from mutgate.gates.findings import Finding, GateResult, Level, Table
from mutgate.gates.ratchet.baseline import Baseline, Counts, Entry, Kind
from mutgate.mutants.model import Role
from mutgate.project.config import Lane
from mutgate.reports.html import gate_page, measurement_page
from mutgate.results.measurement import Measurement
from mutgate.results.verdict import DETECTED, Judgement, Verdict

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromium and chromedriver on PATH"),
    pytest.mark.allow_hosts(["127.0.0.1", "::1"]),
]
HOSTILE = "</script><img src=x onerror=alert(1)>"
FUNCTION = "def f{}(a, b):\n    return a + b\n" + "#\n" * 8
LONG = module_with(
    "long.py",
    f"# {HOSTILE}\n" * 150 + "".join(map(FUNCTION.format, range(48))),
    *(Judgement(each, covered_by=(f"{HOSTILE}.py::test",) * (each is Verdict.SURVIVED)) for each in Verdict),
)
SHORT = module_with("short.py", "def f(a):\n    g('Some')\n    return a < 1\n", Judgement(Verdict.SURVIVED))
FLAGS = module_with(
    "flags.py",
    "def f(a):\n    a.b = False\ndef g(a):\n    a.c = False\n    a.d = False\n",
    Judgement(Verdict.SURVIVED),
)
FLAGS = replace(FLAGS, verdicts=tuple(pair for pair in FLAGS.verdicts if pair[0].role is Role.FALSE_VALUE))
BASELINE = Baseline((".",), {"long.py": Entry(Lane.CPU, "stamp", "platform", Counts(11, 6, 6))})
SHOWN_TEXT = """
    const parts = document.querySelectorAll("#where, #overview, #file");
    return [...parts].filter(part => !part.hidden).map(part => part.textContent).join();
"""
IS_IN_VIEW = """
    const box = arguments[0].getBoundingClientRect(), bar = document.querySelector("nav");
    const top = bar && !bar.contains(arguments[0]) ? bar.getBoundingClientRect().bottom : 0;
    return box.height > 0 && box.top >= top - 1 && box.bottom <= innerHeight + 1 && box.right <= innerWidth;
"""


class Page:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def open(self, address="", name="measurement", width=1100):
        self.driver.get("about:blank")
        size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get(f"{(self.folder / f'{name}.html').as_uri()}#{address}")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def shows(self, element):
        return WebDriverWait(self.driver, 5, 0.02).until(
            lambda driver: driver.execute_script(IS_IN_VIEW, element)
        )

    def press(self, key):
        webdriver.ActionChains(self.driver).send_keys(key).perform()

    def scroll_to(self, line):
        self.driver.execute_script("arguments[0].scrollIntoView()", self.line(line))
        self.shows(self.line(line))

    def line(self, number):
        return self.one(f'[data-line="{number}"]')

    def wait_for(self, text):
        WebDriverWait(self.driver, 5, 0.02).until(lambda _: text in self.driver.execute_script(SHOWN_TEXT))

    @property
    def focused(self):
        return self.driver.switch_to.active_element


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "measurement.html").write_text(measurement_page(Measurement("tree", (LONG, SHORT)), BASELINE))
    old = {mutant.id: Kind.SURVIVED for mutant, _ in FLAGS.verdicts[:2]}
    recorded = Baseline((".",), {"flags.py": Entry(Lane.CPU, "stamp", "platform", Counts(2), old)})
    for name, is_of_a_change in (("flags", False), ("change", True)):
        measurement = Measurement("tree", (FLAGS,), is_of_a_change=is_of_a_change)
        (folder / f"{name}.html").write_text(measurement_page(measurement, recorded))
    rows = (("src/shop/good.py", *[0] * 6), ("src/shop/a/long/path/to/the/bad.py", 2, 1, 0, 0, 0, 0))
    table = Table(("module", "survivors", "ceiling", "unreached", "ceiling", "suppressed", "ceiling"), rows)
    finding = Finding(
        "rule", Level.FAILURE, "Over.", remedy=f"Use `mutgate ratchet {HOSTILE}`.", diff="-a\n+b"
    )
    (folder / "gate.html").write_text(gate_page(GateResult("ratchet", "Failed.", (finding,), table)))
    options = webdriver.ChromeOptions()
    for name in ("headless", "disable-background-networking", "disable-component-update", "disable-gpu"):
        options.add_argument(f"--{name}")
    if os.geteuid() == 0:  # otherwise it will not start
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Page(driver, folder)


def test_every_undetected_mutant_has_advice_and_a_labelled_command_that_are_text(page):
    page.open("file=long.py&show=all")
    cards = page.driver.execute_script(
        "return [...document.querySelectorAll('#file .card')]"
        ".map(card => [card.classList[1], card.querySelector('.advice')?.textContent])"
    )
    assert {verdict for verdict, advice in cards if not advice} == {*DETECTED, Verdict.ACCEPTED}
    assert {verdict for verdict, _ in cards} == set(Verdict)
    assert ["survived", f"In {HOSTILE}.py::test, assert on the exact result of `return a + b`."] in cards
    assert not page.all("img")
    assert page.focused.find_element(By.CLASS_NAME, "retry").text.startswith("Rerun: mutgate run ")


def test_the_overview_ranks_folded_survivors_explains_its_counts_and_hides_skipped_mutants(page):
    page.open()
    assert page.one("#ranked .card a").text == "short.py:3"
    assert "at least 5 (6 allowed)" in page.one("table").text
    page.open("file=short.py")
    assert [each.text for each in page.all("#file summary")] == [
        f"{count} more that the same check would be likely to kill" for count in (3, 1)
    ]
    page.open("file=long.py")
    assert not page.all("#file .skipped")
    page.one("input[value=skipped]").click()
    page.wait_for("It is noise.")


def test_the_reader_keeps_their_place(page):
    page.open("file=long.py")
    assert page.shows(page.focused)
    assert "card" in page.focused.get_attribute("class")
    page.scroll_to(400)
    page.press("u")
    page.wait_for("Likeliest bugs first")
    page.driver.back()
    page.wait_for("Modules / long.py")
    assert page.shows(page.line(400))
    page.one("input[value=all]").click()
    WebDriverWait(page.driver, 5).until(lambda _: page.all("#file .killed"))
    assert page.shows(page.line(400))
    for line in ("402", "412"):
        above = page.focused.find_element(By.XPATH, "preceding::*[@data-line][1]")
        assert above.get_attribute("data-line") == line
        page.press("j")
    for _ in range(8):
        page.press("k")
        assert page.shows(page.focused)


def test_the_opening_page_keeps_the_readers_place_and_answers_the_keys(page):
    page.open()
    page.driver.execute_script("arguments[0].scrollIntoView()", page.all("#ranked .card")[8])
    for _ in range(3):
        page.press("j")
    label = page.focused.find_element(By.TAG_NAME, "a").text
    page.press(webdriver.Keys.ENTER)
    page.wait_for(f"Modules / {label.partition(':')[0]}")
    page.driver.back()
    page.wait_for("Likeliest bugs first")
    for name in ("", "all"):
        if name:
            page.one(f"input[value={name}]").click()
            WebDriverWait(page.driver, 5).until(lambda _: page.all("#ranked .killed"))
        assert page.focused.find_element(By.TAG_NAME, "a").text == label
        assert page.shows(page.focused)
    page.press("u")
    assert page.shows(page.focused)
    assert page.focused.text in ("long.py", "short.py")


def test_each_filter_opens_on_a_finding_and_lists_all_that_it_counts(page):
    page.open()
    for radio in range(len(page.all("#filters input"))):
        page.open(f"show={page.all('#filters input')[radio].get_attribute('value')}")
        count, listed = int(page.all("#filters small")[radio].text), len(page.all("#ranked [data-mutant]"))
        assert 0 < listed == count - int("".join(filter(str.isdigit, page.one("#ranked > p").text)) or 0)
    page.open()
    assert not page.all("#ranked .pending")
    page.open("file=long.py")
    page.scroll_to(1)
    page.one("input[value=inconclusive]").click()
    WebDriverWait(page.driver, 5).until(lambda _: not page.all("#file .survived"))
    assert "inconclusive" in page.focused.get_attribute("class")
    assert page.shows(page.focused)


def test_a_new_survivor_leads_a_fold_of_its_own_function_and_a_link_marks_its_mutant(page):
    old_elsewhere, old, new = (mutant for mutant, _ in FLAGS.verdicts)
    page.open("file=flags.py", "flags")
    leads = [each.get_attribute("data-mutant") for each in page.all("#file .card > p > a")]
    assert leads == [old_elsewhere.id, new.id]
    page.open(f"mutant={old.id}", "flags")
    assert page.one(".linked a").text == f"{old.id}, line {old.line}"
    assert "In a test of this module, assert" in page.one(".advice").text


def test_counts_after_diff_are_not_shown_as_a_whole_modules(page):
    page.open(name="change")
    assert "at least 3" in page.one("table").text
    assert "only the change" in page.one("table").text
    assert "allowed" not in page.one("table").text


def test_a_link_shows_its_mutant_and_file_or_says_why_not(page):
    for module in (LONG, replace(SHORT, verdicts=SHORT.verdicts[:3])):
        mutant, _ = module.verdicts[-1]
        page.open(f"mutant={mutant.id[:7]}")
        assert page.shows(page.one(f'#file [data-mutant="{mutant.id}"]'))
        assert page.shows(page.one("#where"))
        assert module.path in page.one("#where").text
    for address, text in (
        ("mutant=zz", "names nothing"),
        ("file=short.py&show=skipped", "No mutant matches"),
    ):
        page.open(address)
        assert text in page.one("#status").text
        assert page.shows(page.one("#status"))


def test_a_click_reaches_the_next_card_while_another_has_the_focus(page):
    page.open("file=short.py")
    link = page.all("#file .card > p a")[1]
    webdriver.ActionChains(page.driver).click_and_hold(link).pause(0.05).release().perform()
    assert page.driver.current_url.endswith(f"mutant={link.text}")


def test_the_gates_page_fits_a_phone_and_begins_with_the_failing_module(page):
    page.open(name="gate", width=360)
    assert page.one("td").text.endswith("bad.py")
    assert all(map(page.shows, page.all("td")))
    assert page.one(".remedy code").text == f"mutgate ratchet {HOSTILE}"
    assert "`" not in page.one("main").text
    assert page.one(".remedy").location["y"] < page.one("pre").location["y"]
