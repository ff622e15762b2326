"""The dictionary that a whole run uses: read from a file, or learned from a folder."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...engine.fit import Sigma
from ...engine.sampling import Sample, samples_of
from ...engine.sharing import learn_shared
from ...files.errors import FileError
from ...progress import Listener
from ...restore.dictionary import Dictionary
from ..options import Options, flag
from ..plan.inputs import cause_of
from ..values import UsageError
from .loading import read_requests

MOST_FILES_SAMPLED = 64


def read_dictionary(path: Path, options: Options) -> Dictionary:
    from ...files.dictionary import DictionaryError, load_dictionary

    try:
        dictionary = load_dictionary(path)
    except OSError as error:
        raise UsageError(f"--dictionary {path}: {cause_of(error)}") from error
    except DictionaryError as error:
        raise UsageError(f"--dictionary {path}: {error}") from error
    for name, its_own in (("patch_size", dictionary.patch_size), ("atoms", dictionary.atoms.shape[1])):
        if getattr(options, name) not in (None, its_own):
            raise UsageError(f"{flag(name)} is {getattr(options, name)}, but {its_own} in --dictionary {path}")
    return dictionary


def learn_from_files(sources: Sequence[Path], options: Options, threads: int, progress: Listener) -> Dictionary | None:
    """From files spread evenly over the run. None if not one of them can be read."""
    count = min(len(sources), MOST_FILES_SAMPLED)

    def images() -> Iterator[tuple[list[Sample], Sigma]]:
        for number in range(count):
            with suppress(FileError):  # it is named when its own turn comes
                _, (request, *_) = read_requests(sources[number * len(sources) // count], options)
                yield samples_of(request.image), request.sigma

    return learn_shared(images(), count, options.settings, threads, progress)
