"""The viewer under mouse, fingers and keys."""

import re
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import Keys

from tests.judging.browser.runs import GREY, striped, unchanged
from tests.judging.browser.tab import DOWN, UP, drag

LARGE = 1000, 1200  # than the stage, and narrower


def share_after(tab):
    """How much of the viewer's width shows the denoised side, on the screen itself."""
    screen = tab.screenshot()
    return np.mean(screen[len(screen) // 3] == GREY)


def zoom(tab):
    return int(re.match(r"\d+", tab.text("#zoom"))[0])


def pixel_under(tab, place):
    tab.mouse(place + 1, place)
    return np.array(re.findall(r"\d+", tab.text("#position")), int)


def tab_to(tab, id):
    for _ in range(20):
        tab.press(Keys.TAB)
        if tab.run("return document.activeElement.id") == id:
            return
    pytest.fail(f"Tab does not reach {id}")


def test_the_divider_moves_by_keyboard_mouse_and_finger(tab, show):
    show(striped())
    assert share_after(tab) == pytest.approx(0.5, abs=0.03)
    tab.mouse(*drag(tab.place("#divider"), tab.place("canvas", 0.8)))
    assert share_after(tab) == pytest.approx(0.2, abs=0.03)
    tab.touch(drag(tab.place("#divider"), tab.place("canvas", 0.3)))
    assert share_after(tab) == pytest.approx(0.7, abs=0.03)
    tab_to(tab, "split")
    tab.press(Keys.HOME, *[Keys.RIGHT] * 10)
    assert share_after(tab) == pytest.approx(0.9, abs=0.03)


def test_the_divider_follows_pixel_by_pixel_wherever_it_is_held(tab, show):
    show(striped())
    start, held = tab.box("#divider")[0], tab.place("#divider", 0.8)
    tab.mouse(held, DOWN)
    for step in (1, 2, 5):
        tab.mouse(np.add(held, [step, 0]))
        assert tab.box("#divider")[0] - start == step


def test_the_picture_in_focus_covers_nothing(tab, show):
    show(unchanged(np.full((100, 400), 200, np.uint8)))
    unfocused = tab.screenshot()
    tab_to(tab, "canvas")
    np.testing.assert_array_equal(tab.screenshot(), unfocused)
    assert (tab.screenshot("#divider")[:60] == 255).all(axis=0).any()
    assert np.median(tab.screenshot("#zoom")) < GREY / 2
    assert tab.find("#stage").value_of_css_property("outline-style") == "solid"


@pytest.mark.parametrize("shape", [(100, 400), (1600, 1600)])
def test_the_keyboard_zooms_to_single_pixels_and_pans(tab, show, shape):
    show(striped(shape=shape))
    tab_to(tab, "canvas")
    tab.press(*"n1++++")
    row = tab.canvas_row()[:400]
    assert set(row) == {0, 255}
    assert set(np.diff(np.flatnonzero(np.diff(row)))) == {16}
    tab.press(Keys.RIGHT)
    assert (tab.canvas_row()[:400] != row).any()


@pytest.mark.parametrize("control", ["#in", "label:has(#removed)"])
def test_keys_work_after_a_click_on_the_toolbar(tab, show, control):
    show(striped(shape=LARGE))
    tab.click(control)
    mode = tab.texts(".tools label:has(:checked)")
    tab.press("1", Keys.RIGHT)
    assert zoom(tab) == 100
    assert pixel_under(tab, tab.place("canvas"))[0] > 700
    assert tab.texts(".tools label:has(:checked)") == mode


def test_the_residual_and_other_slices_can_be_chosen_by_keyboard(tab, show):
    run = striped(shape=(2, 100, 400))
    run.after[0] = 40
    show(run)
    tab.find(".axis input").send_keys(Keys.HOME)
    assert (tab.texts(".axis"), tab.canvas_row()[-20]) == (["slice 1 of 2"], 40)
    tab.find("#compare").send_keys(Keys.RIGHT)
    assert set(tab.canvas_row()[-40:-20]) == {120, 176}


@pytest.mark.parametrize("across", [0.5, 0.33], ids=["over the divider", "beside it"])
def test_the_wheel_zooms_about_the_pointer_while_an_axis_still_fits(tab, show, across):
    show(striped(shape=LARGE))
    place, fitted = tab.place("canvas", across, 0.2), zoom(tab)
    pixel = pixel_under(tab, place)
    for turn in (-100, -100, -100, -100, 100):
        tab.wheel(place, turn)
        assert pixel_under(tab, place) == pytest.approx(pixel, abs=1)
    assert zoom(tab) > 2 * fitted
    assert tab.run("return scrollY") == 0


def test_a_sideways_scroll_pans(tab, show):
    show(striped(shape=LARGE))
    tab.press("1")
    place = tab.place("canvas", 0.3)
    pixel = pixel_under(tab, place)
    tab.wheel(place, 0, across=60)
    assert (pixel_under(tab, place) - pixel).tolist() == [60, 0]


def test_a_pinch_zooms_though_a_finger_is_on_the_divider(tab, show):
    show(striped(shape=LARGE))
    tab.press("1")
    divider = tab.place("#divider", down=0.3)
    middle, apart = np.add(divider, [50, 0]), np.array([50, 0])
    pixel = pixel_under(tab, middle)
    tab.touch(drag(middle - apart, middle - 3 * apart), drag(middle + apart, middle + 3 * apart))
    assert zoom(tab) == 300
    assert pixel_under(tab, middle) == pytest.approx(pixel, abs=1)
    assert (tab.place("#divider", down=0.3) == divider).all()


@pytest.mark.parametrize("n_fingers", [0, 1, 2], ids=["mouse", "one finger", "two fingers"])
def test_a_drag_pans(tab, show, n_fingers):
    show(striped(shape=LARGE))
    tab.press("1")
    start, way = tab.place("canvas", 0.2, 0.3), np.array([90, 60])
    pixel = pixel_under(tab, start)
    if n_fingers:
        tab.touch(*(drag(finger, finger + way) for finger in [start, np.add(start, [150, 0])][:n_fingers]))
    else:
        tab.mouse(*drag(start, start + way))
    assert zoom(tab) == 100
    assert pixel_under(tab, start + way) == pytest.approx(pixel, abs=1)


@pytest.mark.parametrize("by_finger", [False, True], ids=["click", "tap"])
def test_a_double_click_goes_to_actual_size_there_and_back(tab, show, by_finger):
    show(striped(shape=LARGE))

    def twice(place):
        steps = [place, DOWN, UP, DOWN, UP]
        tab.touch(steps) if by_finger else tab.mouse(*steps)

    place, fitted = tab.place("canvas", 0.4, 0.3), zoom(tab)
    pixel = pixel_under(tab, place)
    twice(place)
    assert zoom(tab) == 100
    assert pixel_under(tab, place) == pytest.approx(pixel, abs=1)
    twice(tab.place("canvas", 0.7, 0.6))
    assert zoom(tab) == fitted


def test_a_dark_8_bit_picture_opens_brightened_and_says_so(tab, show):
    show(unchanged(np.tile(np.repeat([5, 30], 200).astype(np.uint8), (100, 1))))

    def halves():
        return [np.median(half) for half in np.array_split(tab.screenshot(), 2, axis=1)]

    assert (tab.text(".slider"), halves()) == ("brightness \N{MULTIPLICATION SIGN}8", [40, 240])
    tab.find("#brightness").send_keys(Keys.HOME)
    assert (tab.text(".slider"), halves()) == ("brightness \N{MULTIPLICATION SIGN}1", [5, 30])


@pytest.mark.parametrize("width", [320, 1400])
def test_the_page_fits_the_screen(tab, show, width):
    show(striped("long" * 60 + ".png", shape=(3, 3, 100, 400)))
    assert len(tab.texts("figure:has(svg)")) == 3
    Path("screen.html").write_text(f'<iframe src="report.html" width="{width}" height="700">')  # no window is so narrow
    tab.open(Path("screen.html"))
    tab.driver.switch_to.frame(0)
    assert tab.run("return document.documentElement.scrollWidth") <= tab.run("return innerWidth") == width
