"""By screenshot, since a canvas can be right while the screen is not."""

from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import Keys

from ksvd_denoise.judging.report.pages import report_page
from tests.judging.browser.runs import unchanged
from tests.judging.browser.tab import Tab


@pytest.mark.parametrize("scale", [1.5, 2])
def test_actual_size_is_pixel_for_pixel(start_browser, scale):
    chequers = (np.indices((1200, 2000)).sum(axis=0) % 2 * 255).astype(np.uint8)
    Path("report.html").write_bytes(report_page(unchanged(chequers)))
    with start_browser(scale) as driver:
        tab = Tab(driver)
        tab.open(Path("report.html"))
        assert tab.run("return devicePixelRatio") == scale
        tab.press("1")
        tab.find("#split").send_keys(Keys.HOME)
        for size in [(901, 903), (834, 950)]:  # at which the stage's sides are no whole numbers
            tab.resize(*size)
            screen = tab.screenshot()[int(40 * scale) : -int(40 * scale), int(40 * scale) :]
            assert all((np.abs(np.diff(screen, axis=axis)) == 255).all() for axis in (0, 1))
        tab.check_for_faults()
