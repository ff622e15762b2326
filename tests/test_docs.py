"""The examples of the library's manual run as they are printed."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
EXAMPLES = [
    pytest.param(code, id=section.partition("\n")[0])
    for section in PAGE.split("\n## ")
    for code in re.findall(r"^```python\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
]


def test_no_example_is_missed():
    assert len(EXAMPLES) == PAGE.count("```") / 2 > 0


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs_and_checks_its_result(code, tmp_path, monkeypatch):
    assert code.splitlines()[-1].startswith("assert ")
    if "import h5py" in code and sys.version_info >= (3, 15):
        pytest.importorskip("h5py", reason="h5py has no wheel for this Python")
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "example.py"
    script.write_text(code, encoding="utf-8")
    runpy.run_path(str(script))
