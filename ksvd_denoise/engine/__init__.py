"""The pipeline: `tasks` lists what is done, and `threads`, `lazy` and `stream` run that list."""
