"""A thread pool whose work may itself hand out work."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

from ..checks import check_count
from .cores import usable_cores

_MAX_THREADS = 1024


class _ShutDown(Exception):
    """Ends the helpers when the `with` block does."""


@dataclass(eq=False)
class _Map:
    number: int
    function: Callable[[Any], Any]
    items: Sequence[Any]
    at_once: int
    results: dict[int, Any] = field(default_factory=dict)
    started: int = 0

    @property
    def has_work(self) -> bool:
        return self.started < min(len(self.items), len(self.results) + self.at_once)

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self.items)


class Workers:
    """Runs `map` on the calling thread and on `threads - 1` others, for the length of a `with` block.

    Threads prefer the oldest `map`, so many tiles run one to a thread, and join a newer one when it has
    nothing left, so the threads share the bands of a single tile. The first exception stops every `map`.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = usable_cores() if threads is None else check_count("threads", threads, 1, _MAX_THREADS)
        self._changed = threading.Condition()
        self._maps: list[_Map] = []
        self._numbers = count()
        self._stopped: BaseException | type[_ShutDown] | None = None
        self._helpers: list[threading.Thread] = []
        self._local = threading.local()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop(error or _ShutDown)
        if not isinstance(error, KeyboardInterrupt):  # which must not wait for a helper that is compiling
            for helper in self._helpers:
                helper.join()
            self._stopped = _ShutDown  # an exception's traceback would keep the run's arrays alive, in a cycle

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], at_once: int = _MAX_THREADS
    ) -> list[Result]:
        """The results in the order of the items, which are also started in that order."""
        if len(items) == 1 and not self._stopped:
            return [function(items[0])]
        with self._changed:
            call = _Map(next(self._numbers), function, items, at_once)
            self._maps.append(call)
            while len(self._helpers) < min(self.threads, len(items)) - 1:
                self._helpers.append(threading.Thread(target=self._help, daemon=True))
                self._helpers[-1].start()
            if len(items) > 1:
                self._changed.notify_all()
        self._work(call)
        with self._changed:
            self._maps.remove(call)
        return [call.results[index] for index in range(len(items))]

    def scratch[Result](self, make: Callable[..., Result], *arguments: Hashable) -> Result:
        """`make(*arguments)`, made once for each thread: working memory for a kernel."""
        made = vars(self._local)
        if (make, arguments) not in made:
            made[make, arguments] = make(*arguments)  # type: ignore[index]
        return made[make, arguments]  # type: ignore[index]

    def _help(self) -> None:
        try:
            self._work(None)
        except BaseException as error:  # raised again by every `map` that is waiting
            self._stop(error)

    def _work(self, awaited: _Map | None) -> None:
        while found := self._next_item(awaited):
            call, index = found
            result = call.function(call.items[index])
            with self._changed:
                call.results[index] = result
                if call.finished or call.has_work:
                    self._changed.notify_all()

    def _next_item(self, awaited: _Map | None) -> tuple[_Map, int] | None:
        oldest = awaited.number if awaited else 0
        with self._changed:
            while not (awaited and awaited.finished):
                if self._stopped:
                    raise self._stopped
                for call in self._maps:
                    if call.number >= oldest and call.has_work:
                        call.started += 1
                        return call, call.started - 1
                self._changed.wait(0.2)  # Windows delivers Ctrl-C only between waits
        return None

    def _stop(self, error: BaseException | type[_ShutDown]) -> None:
        with self._changed:
            self._stopped = self._stopped or error
            self._changed.notify_all()
