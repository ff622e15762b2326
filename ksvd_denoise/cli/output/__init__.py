"""Saying how it went: lines, bars, the summary, and the files of a whole run."""
