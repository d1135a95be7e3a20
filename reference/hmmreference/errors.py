"""The error for a question that has no answer."""


class ImpossibleSequence(ValueError):
    """Every path has probability zero, so there is no best path and there are no posteriors.

    `position` is the first one that no path reaches, or the last if only the end factor is to blame.
    """

    def __init__(self, position: int) -> None:
        super().__init__(position)
        self.position = position

    def __str__(self) -> str:
        return f"the sequence is impossible under the model: no path gets past position {self.position}"
