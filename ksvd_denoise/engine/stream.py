"""Run the tasks frame after frame, carrying from each frame to the next what must not waver."""

from dataclasses import dataclass, replace
from typing import Any

from ..noise.model import NoiseModel
from ..progress import Listener
from ..restore.dictionary import Dictionary
from .sampling import samples_of
from .sharing import noise_of
from .tasks import Request
from .threads import Outcome, run_on_threads


@dataclass
class Stream:
    shares_dictionary: bool = False  # whether all frames use the atoms of the first
    noise: NoiseModel | None = None
    dictionary: Dictionary | None = None

    def run(self, request: Request, threads: int, progress: Listener, dtype: Any = None) -> Outcome:
        if request.sigma is None:  # an estimate that wavers from frame to frame would show as flicker
            self.noise = noise_of(samples_of(request.image), None, threads).steadied(self.noise)
            request = replace(request, sigma=self.noise)
        request = replace(request, dictionary=self.dictionary or request.dictionary)
        outcome = run_on_threads(request, threads, progress, dtype)
        if self.shares_dictionary:
            self.dictionary = outcome.dictionary
        return outcome
