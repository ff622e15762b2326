"""The report: an offline page for each picture, and an index for a folder."""
