"""Bytes to pictures and back, changing nothing but the noise.

    picture = read(path)                                            # reading.py; or bytes
    picture = crop(picture, x, y, width, height)                    # cropping.py
    format = format_named(output.suffix) or picture.format          # formats.py
    check_fit(picture, format, depth)                               # fitting.py; before any work
    parts = [part.with_samples(denoised(part.samples), depth) for part in picture.parts]
    losses = write(Picture.from_parts(parts), output, format)       # writing.py; or an open binary file

`frames.split_frames` cuts a stream into pictures, `formats.looks_like_image` sorts a folder's files, and
`atomic.atomic_file` writes any file safely. Every failure is an `errors.FileError`.

Import from the modules: `formats`, `errors` and `atomic` need only the standard library, and a codec is
loaded when its format is first met. Everything here may be called from several threads at once.
"""
