"""A folder's index."""

from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import Keys

from ksvd_denoise.judging.report.index import Entry, entry_in, index_page
from ksvd_denoise.judging.report.pages import report_page
from tests.cli.pictures import save, scene, with_noise
from tests.judging.browser.runs import striped


@pytest.fixture
def folder(report):
    """The 16-bit picture has the greatest sigma, and the least noise."""
    save("in/IMG_10.png", with_noise(scene(), 10)), save("in/IMG_2.png", with_noise(scene(100, 48), 25))
    save("in/img_9.png", with_noise(257 * scene(), 257 * 4, np.uint16))
    Path("in/z.png").write_text("?")
    report("in", "out", "--preset", "fast", status=1)


def names(tab):
    return tab.texts("tbody th")


@pytest.mark.usefixtures("folder")
def test_the_index_is_in_natural_order_and_sorts_by_comparable_noise(tab):
    assert names(tab) == ["z.png", "IMG_2.png", "img_9.png", "IMG_10.png"]
    noise = "thead th:nth-child(3) button"
    tab.click(noise)
    assert (tab.text(noise), names(tab)) == ("Noise", ["img_9.png", "IMG_10.png", "IMG_2.png", "z.png"])
    shares = [float(text.partition("%")[0]) for text in tab.texts("tbody td:nth-child(3)")]
    assert shares == pytest.approx([100 * sigma / 255 for sigma in (4, 10, 25)], rel=0.2)
    tab.press(Keys.ENTER)
    assert names(tab) == ["IMG_2.png", "IMG_10.png", "img_9.png", "z.png"]
    tab.click("thead button")
    assert names(tab) == ["IMG_2.png", "img_9.png", "IMG_10.png", "z.png"]


@pytest.mark.usefixtures("folder")
def test_columns_line_up_failures_stand_out_and_thumbnails_are_links(tab):
    assert len({tab.box(f"tbody tr:nth-child({row}) > :nth-child(3)")[0] for row in (2, 3, 4)}) == 1
    assert tab.text(".failed td").startswith("Failed: not an image") and "Failed 1" in tab.text("header")
    failure, plain = tab.find(".failed td"), tab.find("td[data-order]")
    assert failure.value_of_css_property("font-size") == plain.value_of_css_property("font-size")
    assert failure.value_of_css_property("color") != plain.value_of_css_property("color")
    tab.follow(tab.find(".thumbnail img").click)
    assert tab.text("h1") == "IMG_2.png"


@pytest.mark.usefixtures("folder")
def test_a_resumed_run_lists_repaired_new_and_earlier_files(tab, report):
    earlier = tab.texts("tbody tr:not(.failed)")
    save("in/z.png"), save("in/new.png")
    report("in", "out", "--preset", "fast", "--skip-existing")
    assert names(tab)[3:] == ["new.png", "z.png"] and "Failed" not in tab.text("body")
    assert tab.texts("tbody tr")[:3] == earlier
    assert len(tab.texts("a .thumbnail img")) == 5


@pytest.mark.parametrize("name", ["<u>x.png", "</title><u>\"'&amp;$name 写真.png"])
def test_names_stay_text_and_links_lead_both_ways(tab, name):
    page = report_page(striped(name), index="index.html")
    Path("a #%.html").write_bytes(page)
    Path("index.html").write_bytes(
        index_page([entry_in(page, "a #%.html"), Entry("bad\udcff.png", failure=name)], name)
    )
    tab.open(Path("index.html"))
    assert (tab.texts("u"), tab.texts("a")) == ([], [name])
    tab.follow(tab.find("a").click)
    assert (tab.texts("u"), tab.text("h1")) == ([], name)
    tab.follow(tab.find("nav a").click)
    assert len(names(tab)) == 2
