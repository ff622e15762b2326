"""Each test here runs in Chromium and in Firefox."""

from pathlib import Path

import pytest

from ksvd_denoise.cli.command import run
from ksvd_denoise.judging.report.pages import report_page
from tests.judging.browser.tab import Tab, chromium, firefox


@pytest.fixture(scope="package", params=[chromium, firefox])
def start_browser(request, program):
    """Takes the display's scale. Given both programs, Selenium downloads nothing."""
    return lambda scale: request.param(program, scale)


@pytest.fixture(scope="package")
def shared_tab(start_browser):
    with start_browser(1) as driver:
        yield Tab(driver)


@pytest.fixture
def tab(shared_tab):
    """Its pages must make no request, and raise no error."""
    yield shared_tab
    shared_tab.let_go()
    shared_tab.check_for_faults()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def show(tab):
    """Opens the page of a `Run`."""

    def show(run):
        Path("report.html").write_bytes(report_page(run))
        tab.open(Path("report.html"))

    return show


@pytest.fixture
def report(tab):
    """Runs the command, and opens its report."""

    def report(*arguments, status=0):
        replacing = [] if "--skip-existing" in arguments else ["--force"]
        assert run([*map(str, arguments), "--report", "report.html", *replacing]) == status
        tab.open(Path("report.html"))

    return report
