"""Measurements of quality, speed and memory. Run each module with `python -m`; it prints Markdown."""
