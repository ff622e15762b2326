"""Judging a result: scores, simulated noise, the residual, the atlas and the report.

Arrays go in, and arrays, records or bytes come out: nothing here prints or touches the user's files.
"""

from .atlas import draw_atlas
from .layout import Layout
from .report.pages import index_page, report_page, summarise
from .report.records import Entry, Run
from .residual import exact_residual, visible_residual
from .scores import Comparison, Score, check_reference, compare, score
from .simulate import add_noise

__all__ = [
    "Comparison",
    "Entry",
    "Layout",
    "Run",
    "Score",
    "add_noise",
    "check_reference",
    "compare",
    "draw_atlas",
    "exact_residual",
    "index_page",
    "report_page",
    "score",
    "summarise",
    "visible_residual",
]
