"""The report in real Chromium."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.report.pages import index_page, report_page, summarise
from ksvd_denoise.judging.report.records import Entry, Run
from ksvd_denoise.noise.model import LayerNoise, NoiseModel
from ksvd_denoise.restore.dictionary import Dictionary

GREY = 128
MIDDLE_ROW = """() => {
    const canvas = document.querySelector("canvas");
    const row = canvas.getContext("2d").getImageData(0, canvas.height >> 1, canvas.width, 1).data;
    return [...row].filter((_, at) => at % 4 == 0);
}"""


def striped(name="stripes.png", shape=(100, 400)):
    """Before, columns one pixel wide are black and white in turn; after, all is grey."""
    before = np.zeros(shape, np.uint8)
    before[..., ::2] = 255
    dictionary = Dictionary(np.eye(4, dtype=np.float32)[None], np.ones((1, 4), int), ((2, 1),), ((3, 2),))
    noise = NoiseModel((LayerNoise(20, ((20, 10),)),))
    after = np.full(shape, GREY, np.uint8)
    return Run(name, image_of(before), after, noise=noise, dictionary=dictionary, settings={"reference": name})


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab that must make no request but for its pages, and log no error."""
    page = browser.new_page()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    page.close()
    assert errors == []
    for request in requests:
        assert request.url.startswith("file:" if request.is_navigation_request() else "data:")


@pytest.fixture
def show(page, tmp_path):
    def show(html):
        (tmp_path / "report.html").write_bytes(html)
        page.goto((tmp_path / "report.html").as_uri())
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    return show


def share_after(page):
    """How much of the viewer's width shows the denoised side, on the screen itself."""
    screen = np.array(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("L"))
    return np.mean(screen[len(screen) // 3] == GREY)


def test_the_slider_moves_by_keyboard_and_by_mouse(page, show):
    show(report_page(striped()))
    assert share_after(page) == pytest.approx(0.5, abs=0.03)
    page.get_by_role("slider").press("Home")
    assert share_after(page) > 0.97
    frame = page.locator("canvas").bounding_box()
    page.locator("#divider").hover()
    page.mouse.down()
    page.mouse.move(frame["x"] + 0.8 * frame["width"], frame["y"] + 50)
    assert share_after(page) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("shape", [(100, 400), (1600, 1600)])
def test_the_keyboard_zooms_to_single_pixels_and_pans(page, show, shape):
    show(report_page(striped(shape=shape)))
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == "canvas":
            break
    for key in "n1++++":
        page.keyboard.press(key)
    row = np.array(page.evaluate(MIDDLE_ROW))[:400]
    assert set(row) == {0, 255}
    assert set(np.diff(np.flatnonzero(np.diff(row)))) == {16}
    page.keyboard.press("ArrowRight")
    assert page.evaluate(MIDDLE_ROW)[:400] != row.tolist()


def test_the_residual_and_other_slices_can_be_chosen(page, show):
    run = striped(shape=(2, 100, 400))
    run.after[1] = 40
    show(report_page(run))
    page.get_by_role("combobox").select_option("slice 2 of 2")
    assert page.evaluate(MIDDLE_ROW)[-20] == 40
    page.get_by_role("radio", name="Before and after").press("ArrowRight")
    assert set(page.evaluate(MIDDLE_ROW)[-40:-20]) == {120, 176}


@pytest.mark.parametrize("width", [320, 1400])
def test_the_page_fits_the_screen(page, show, width):
    page.set_viewport_size({"width": width, "height": 800})
    show(report_page(striped("long" * 60 + ".png")))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    expect(page.locator("svg")).to_have_count(3)


@pytest.mark.parametrize("name", ["<u>x.png", "</title><u>\"'&amp;$name 写真.png"])
def test_names_stay_text_and_links_lead_both_ways(page, show, tmp_path, name):
    run = striped(name)
    (tmp_path / "a #%.html").write_bytes(report_page(run, index="report.html"))
    show(index_page([summarise(run, "a #%.html"), Entry("bad\udcff.png", note=name)], name))
    expect(page.locator("u")).to_have_count(0)
    page.get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("u")).to_have_count(0)
    page.get_by_role("link", name="All files").click()
    expect(page.get_by_role("listitem")).to_have_count(2)
