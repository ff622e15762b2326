"""One module a format, each with the same two functions.

`read(file, max_pixels) -> Picture` takes a seekable binary file, and calls `check_size` before it decodes.
`write(picture, file, quality) -> list[str]` takes a picture that `fitting.fit` has made ready for the format,
and returns whatever else it had to leave out.
"""
