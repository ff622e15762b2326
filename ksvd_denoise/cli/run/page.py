"""The report's page for one picture: what the command knows about it, put into the report's terms."""

from dataclasses import replace
from functools import partial
from typing import Literal

from ...engine.noise_map import noise_maps
from ...judging.peak import peak_of
from ...judging.report.index import Entry, entry_in
from ...judging.report.pages import report_page
from ...judging.report.records import Cropping, Run
from ...presets import METHOD_OPTIONS
from ...restore.dictionary import Dictionary
from ..options import Options
from ..places import is_pipe, relative_link, save
from ..plan.plan import Job
from .records import Denoised
from .rerun import command_for
from .turning import BOTTOM_UP


def write_page(denoised: Denoised, job: Job, options: Options) -> Entry | None:
    """Returns the page's line in the index, if there is an index."""
    assert job.page
    page = report_page(_run(denoised, job, options), index=relative_link(job.index, job.page) if job.index else None)
    save(page, job.page)
    return entry_in(page, relative_link(job.page, job.index)) if job.index else None


def _run(denoised: Denoised, job: Job, options: Options) -> Run:
    loaded, outcome = denoised.loaded, denoised.outcomes[0]
    picture, before = loaded.picture, loaded.originals[0]
    if options.simulate and picture.image.value_range == (0, 255):  # floats now, but still shown as 8 bits
        before = replace(before, limits=picture.image.value_range)
    depth = outcome.dictionary.patch_depth if outcome.dictionary else 1
    corner = (options.crop.region.left, options.crop.region.top) if options.crop else None
    return Run(
        job.title,
        before,
        outcome.array if denoised.saved is None else denoised.saved,
        part=_part(denoised, job),
        cropping=Cropping(corner, picture.bottom_up, command_for(job, options), loaded.format.extension),
        orientation=BOTTOM_UP if picture.bottom_up else picture.metadata.orientation,
        icc_profile=None if "C" in before.axes else picture.metadata.icc,
        noise=outcome.noise,
        noise_maps=partial(noise_maps, loaded.requests[0], outcome.noise),
        marks=outcome.marks,
        sigma_was=_source_of_sigma(options),
        added_sigma=options.simulate.in_units(picture.full_scale) if options.simulate else None,
        full_scale=peak_of(picture.image),
        dictionary=outcome.dictionary,
        learned_from=_source_of_atoms(denoised, job, options),
        learned_with=None if options.dictionary else options.settings.for_depth(depth),
        comparison=denoised.result.comparison,
        compression=denoised.compression,
        seconds=denoised.result.seconds,
        settings=_settings(options, outcome.dictionary),
    )


def _part(denoised: Denoised, job: Job) -> str | None:
    if (count := len(denoised.outcomes)) > 1:
        return f"the first of the file's {count} images"
    return "the first picture from the pipe" if is_pipe(job.source) else None


def _source_of_sigma(options: Options) -> Literal["measured", "given", "simulated"]:
    if options.sigma:
        return "measured" if options.sigma.amount is None else "given"
    return "simulated" if options.simulate else "measured"


def _source_of_atoms(denoised: Denoised, job: Job, options: Options) -> str:
    picture = denoised.loaded.picture
    if options.dictionary:
        return f"whatever {options.dictionary.name} was made from, in an earlier run"
    if denoised.loaded.requests[0].dictionary:
        return "the files of this run together, not from this picture alone"
    if options.shares_dictionary and options.sequence:
        return "the start of the sequence, for all its frames"
    if options.shares_dictionary and (picture.more or picture.n_slices > 1):
        return f"the file's {'images' if picture.more else 'slices'} together"
    if (dictionary := denoised.outcomes[0].dictionary) and dictionary.patch_depth > 1:
        return "a run of frames around this one" if picture.n_slices == 1 else "the first run of slices together"
    if options.sequence:
        return "one frame near this one; each frame learned its own"
    return "the first slice alone; each of the others learned its own" if picture.n_slices > 1 else "this picture"


def _settings(options: Options, dictionary: Dictionary | None) -> dict[str, object]:
    settings = options.settings.for_depth(dictionary.patch_depth if dictionary else 1)
    listed = {name.replace("_", " "): getattr(settings, name) for name in METHOD_OPTIONS}
    if options.dictionary and dictionary:
        size = {"patch size": dictionary.patch_size, "atoms": dictionary.atoms.shape[1]}
        unused = dict.fromkeys(("tolerance", "update", "init"))
        listed |= {**size, **unused, "dictionary": options.dictionary.name}
    return {"preset": options.preset, **listed, "polish": options.settings.polishes, "quality": options.quality}
