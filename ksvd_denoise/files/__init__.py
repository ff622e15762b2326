"""Bytes to pictures and back, changing nothing but the noise. Every failure is an `errors.FileError`.

Import from the modules: `formats`, `errors` and `atomic` need only the standard library, and a codec is loaded when
its format is first met. Everything here may be called from several threads at once.
"""
