"""How a known error is declared."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..trial import Trial

Attempts = Callable[[Trial], Iterable[Trial]]


class KnownError(NamedTuple):
    name: str
    explanation: str
    tasks: tuple[str, ...]
    is_convention: bool  # a defensible definition of the answer, rather than a wrong answer
    attempts: Attempts  # the trials that a claim with this error would pass; none where it does not apply

    def applied_to(self, trial: Trial) -> Iterator[Trial]:
        if trial.task in self.tasks:
            yield from self.attempts(trial)


class Catalogue(list[KnownError]):
    def add(
        self, name: str, explanation: str, tasks: tuple[str, ...], convention: bool = False
    ) -> Callable[[Attempts], Attempts]:
        def register(attempts: Attempts) -> Attempts:
            self.append(KnownError(name, explanation, tasks, convention, attempts))
            return attempts

        return register
