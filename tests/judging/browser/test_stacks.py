from pathlib import Path

import numpy as np
from selenium.webdriver import Keys

from tests.judging.browser.runs import unchanged


def numbered(*lengths):
    """The left of each slice is 10 more than its number, and the right is white."""
    stack = np.full((*lengths, 30, 120), 255, np.uint8)
    stack[..., :40] = 10 + np.arange(np.prod(lengths)).reshape(*lengths, 1, 1)
    return stack


def number_shown(tab):
    return tab.canvas_row()[100] - 10


def test_a_small_stack_offers_every_slice(tab, show):
    show(unchanged(numbered(17), "ZYX"))
    tab.find(".axis input").send_keys(Keys.HOME)
    for number in range(17):
        assert (tab.text(".axis"), number_shown(tab)) == (f"Z {number + 1} of 17", number)
        tab.press(Keys.RIGHT)


def test_a_stack_opens_on_a_slice_that_holds_something(tab, show):
    stack = numbered(17)
    stack[:12] = 0
    show(unchanged(stack, "ZYX"))
    assert (tab.text(".axis"), number_shown(tab)) == ("Z 13 of 17", 12)


def test_time_depth_and_channels_each_have_their_control(tab, show):
    show(unchanged(numbered(3, 4, 2), "TZCYX"))
    for name, key in [("time", Keys.END), ("Z", Keys.HOME), ("channel", Keys.END)]:
        tab.find(f"[aria-label={name}]").send_keys(key)
    assert tab.texts(".axis") == ["time 3 of 3", "Z 1 of 4", "channel 2 of 2"]
    assert number_shown(tab) == 2 * 8 + 1
    assert "3 time points \N{MULTIPLICATION SIGN} 4 Z slices" in tab.text("header")


def test_after_back_the_label_is_that_of_the_slice(tab, show):
    show(unchanged(numbered(17), "ZYX"))
    # Such a listener keeps a page out of the cache in which it would just go on running.
    tab.run("addEventListener('unload', () => {})")
    tab.find(".axis input").send_keys(Keys.HOME, *[Keys.RIGHT] * 6)
    Path("other.html").write_text("<!doctype html>")
    tab.open(Path("other.html"))
    tab.follow(tab.driver.back)
    number = number_shown(tab)
    assert (tab.text(".axis"), tab.find(".axis input").get_property("value")) == (f"Z {number + 1} of 17", str(number))


def test_a_side_view_runs_down_each_axis(tab, show):
    show(unchanged(numbered(5, 7), "TZYX"))
    assert tab.texts(".axis") == ["time 3 of 5", "Z 4 of 7"]
    for axis, other, numbers in [("time", "Z 4 of 7", range(3, 35, 7)), ("Z", "time 3 of 5", range(14, 21))]:
        tab.click(f"label:has([name=cut][value={axis}])")
        caption = f"The row at y 15, {other}: x 0 to 119 runs across, and {axis} 1 to {len(numbers)} of {len(numbers)}"
        assert tab.text("#caption").startswith(caption) and tab.texts(".axis") == []
        column = tab.screenshot()[:, [150, 900]]
        assert list(dict.fromkeys(column[column[:, 1] == 255, 0] - 10)) == list(numbers)
    tab.click("label:has([name=cut][value=''])")
    assert number_shown(tab) == 17
