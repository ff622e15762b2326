"""The options. The class below is both what Typer parses and what the rest of the command reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import typer

from ..checks import OptionError, check_count
from ..files.formats import MAX_PIXELS, Depth, Format
from ..image.axes import checked_axes
from ..presets import DEFAULT_PRESET, METHOD_OPTIONS, PRESETS, STARTS, UPDATES, Settings, settings_for
from ..version import __version__
from .places import place_named
from .values import Crop, Level, UsageError, parse_crop, parse_format, parse_level, parse_sigma

PROGRAM = "ksvd-denoise"
EXAMPLES = f"""\
[bold]Examples[/bold]

  {PROGRAM} photo.jpg clean.jpg               [dim]measure and remove the noise[/dim]
  {PROGRAM} in.png out.png --sigma 20         [dim]white noise of a known level[/dim]
  {PROGRAM} -r photos/ clean/ --skip-existing [dim]mirror a tree, or resume[/dim]
  {PROGRAM} in.tif out.tif --report out.html  [dim]see what was removed[/dim]
  {PROGRAM} in.mp4 out.mp4                    [dim]a video, with its sound[/dim]
  magick a.heic png:- | {PROGRAM} - - | magick - b.jpg
"""

_EXCLUSIVE = (
    ("force", "skip_existing"),
    ("reference", "simulate"),
    ("dictionary", "shared_dictionary"),
    ("sequence", "scheduler"),
)


def _group(title: str) -> Any:
    def option(help: str, *flags: str, metavar: str = " ", **more: Any) -> Any:
        return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel=title, show_default=False, **more)

    return option


_noise, _mending, _method, _dictionary, _files, _judging, _running = map(
    _group, ("Noise", "Mending", "Method (the preset sets the rest)", "Dictionary", "Files", "Judging", "Running")
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"{PROGRAM} {__version__}")
        raise typer.Exit


@dataclass(frozen=True)
class Options:
    """Remove noise from images with a K-SVD dictionary learned on the image itself."""

    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT... OUTPUT",
            help="Images, videos or folders, then a file or folder to write; - is standard input or output.",
        ),
    ]

    sigma: Annotated[
        Level | None,
        _noise(
            "White noise of this deviation, in the file's units or as N% of full scale. Left out, or auto: "
            "the noise is measured.",
            metavar="N",
            parser=parse_sigma,
        ),
    ] = None
    strength: Annotated[float | None, _noise("Scale what is removed (1 by default).", metavar="F")] = None
    chroma: Annotated[float | None, _noise("Scale what is removed from colour alone.", metavar="F")] = None
    amount: Annotated[
        float | None, _noise("From 0 to 1: the share that stays removed; less leaves even grain.", metavar="F")
    ] = None
    separate_channels: Annotated[
        bool, _noise("Never mix channels: for RGB that holds dyes, not colours.", "--separate-channels")
    ] = False

    repair: Annotated[
        bool, _mending("Mend hot and dead pixels, cosmic rays, salt and pepper, and bad lines.", "--repair")
    ] = False
    fill: Annotated[bool, _mending("Fill in the pixels that hold no data.", "--fill")] = False
    mask: Annotated[Path | None, _mending("Fill in the pixels that are white in this picture.", metavar="F")] = None

    preset: Annotated[str, _method(f"One of {', '.join(PRESETS)} ({DEFAULT_PRESET} by default).", metavar="NAME")] = (
        DEFAULT_PRESET
    )
    no_polish: Annotated[bool, _method("Leave out the last stage, a small trained network.", "--no-polish")] = False
    patch_size: Annotated[int | None, _method("The side of a patch, in pixels.", metavar="N")] = None
    atoms: Annotated[int | None, _method("The size of the dictionary.", metavar="N")] = None
    iterations: Annotated[int | None, _method("The most K-SVD iterations.", metavar="N")] = None
    tolerance: Annotated[
        float | None, _method("Stop learning when the fit improves by less than this fraction.", metavar="F")
    ] = None
    budget: Annotated[float | None, _method("OMP stops at an error of budget * sigma * patch size.", metavar="F")] = (
        None
    )
    sparsity: Annotated[int | None, _method("The most atoms for one patch.", metavar="N")] = None
    update: Annotated[str | None, _method(f"The atom update: {' or '.join(UPDATES)}.", metavar="NAME")] = None
    init: Annotated[str | None, _method(f"The first atoms: {', '.join(STARTS)}.", metavar="NAME")] = None
    seed: Annotated[int | None, _method("Seed every random choice (0 by default).", metavar="N")] = None

    save_dictionary: Annotated[
        Path | None, _dictionary("Keep what was learned.", metavar="F.npz", parser=place_named)
    ] = None
    dictionary: Annotated[Path | None, _dictionary("Use a saved dictionary and skip learning.", metavar="F.npz")] = None
    shared_dictionary: Annotated[
        bool, _dictionary("Learn one dictionary for a whole folder, stack or stream.", "--shared-dictionary")
    ] = False
    atlas: Annotated[Path | None, _dictionary("Draw the atoms, ordered by use.", metavar="F.png")] = None

    recursive: Annotated[bool, _files("Mirror subfolders too.", "--recursive", "-r")] = False
    sequence: Annotated[bool, _files("Take a folder's files as the frames of one sequence.", "--sequence")] = False
    format: Annotated[
        Format | None, _files("Write this format: png, jpg, tif...", metavar="EXT", parser=parse_format)
    ] = None
    axes: Annotated[
        str | None,
        _files("Name the stored axes: Y, X, Z, T, S (colour), C (channels), I (pictures).", metavar="TZYX"),
    ] = None
    quality: Annotated[int | None, _files("From 1 to 100, for lossy formats.", metavar="N")] = None
    depth: Annotated[Depth | None, _files("Write samples of this depth.", metavar="8|16|float")] = None
    crop: Annotated[Crop | None, _files("Keep only this rectangle.", metavar="X,Y,W,H", parser=parse_crop)] = None
    max_pixels: Annotated[int, _files(f"Refuse larger pictures ({MAX_PIXELS:,} by default).", metavar="N")] = MAX_PIXELS
    strip: Annotated[bool, _files("Drop descriptive metadata, and keep the look.", "--strip")] = False
    force: Annotated[bool, _files("Replace files that exist.", "--force", "-f")] = False
    skip_existing: Annotated[bool, _files("Resume: pass over outputs that exist.", "--skip-existing")] = False
    dry_run: Annotated[bool, _files("Print the plan and write nothing.", "--dry-run")] = False

    reference: Annotated[
        Path | None, _judging("Give PSNR and SSIM against this clean image or folder.", metavar="CLEAN")
    ] = None
    simulate: Annotated[
        Level | None,
        _judging("Add seeded noise to a clean input, denoise, score.", metavar="SIGMA", parser=parse_level),
    ] = None
    residual: Annotated[Path | None, _judging("Write what was removed (for a folder, into a folder).", metavar="F")] = (
        None
    )
    report: Annotated[Path | None, _judging("Write a page for comparing.", metavar="F.html", parser=place_named)] = None
    json: Annotated[
        Path | None,
        _judging("Write a JSON line for each image; - is standard output.", metavar="F", parser=place_named),
    ] = None

    threads: Annotated[int | None, _running("Use so many cores (all by default).", metavar="N")] = None
    scheduler: Annotated[str | None, _running("Spread the files over a Dask cluster.", metavar="ADDRESS")] = None
    quiet: Annotated[bool, _running("Report only failures and losses.", "--quiet", "-q")] = False
    version: Annotated[
        bool, _running("Show the version and exit.", "--version", callback=_show_version, is_eager=True)
    ] = False

    @property
    def polish(self) -> bool:
        return not self.no_polish

    @cached_property
    def settings(self) -> Settings:
        return settings_for(self.preset, **{name: getattr(self, name) for name in METHOD_OPTIONS})

    @property
    def shares_dictionary(self) -> bool:
        """A saved dictionary reproduces its run only if the whole run used it."""
        return self.dictionary is None and (self.shared_dictionary or self.save_dictionary is not None)

    def check(self) -> None:
        if len(self.paths) < 2:
            raise UsageError(f"OUTPUT is missing: name a file or folder to write after {self.paths[0]}")
        if "" in self.paths:
            raise UsageError("an INPUT or OUTPUT is an empty name")
        for one, other in _EXCLUSIVE:
            if getattr(self, one) and getattr(self, other):
                raise UsageError(f"{flag(one)} and {flag(other)} cannot be used together")
        try:
            _ = self.settings
            check_count("max_pixels", self.max_pixels)
            if self.axes is not None:
                checked_axes(self.axes)
            if self.quality is not None:
                check_count("quality", self.quality, 1, 100)
            if self.threads is not None:
                check_count("threads", self.threads, 1, 1024)
        except OptionError as error:
            raise UsageError(f"{flag(error.name)} {error.problem}") from error


class _Command(typer.core.TyperCommand):
    def collect_usage_pieces(self, ctx: object) -> list[str]:
        return ["[OPTIONS] INPUT... OUTPUT"]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse(arguments: Sequence[str]) -> Options | int:
    """The options, or the exit status where --help or --version has done all that there was to do."""
    app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["--help", "-h"]})
    app.command(cls=_Command, epilog=EXAMPLES)(Options)
    try:
        options = typer.main.get_command(app).main(list(arguments), PROGRAM, standalone_mode=False)
    except typer.TyperException as error:
        hint = "" if arguments else f" Try '{PROGRAM} --help'."
        raise UsageError(" ".join(error.format_message().split()) + hint) from error
    if isinstance(options, Options):
        options.check()
    return options
