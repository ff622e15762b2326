"""Judging a result: scores, simulated noise, the residual, the atlas and the report.

Images go in, and arrays, records or bytes come out: nothing here prints or touches the user's files.
"""
