"""How type checkers see a verb: one result for one sequence, and a sequence of results for many."""

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from numpy.typing import NDArray

Result = TypeVar("Result", covariant=True)
Options = ParamSpec("Options")
OneSequence: TypeAlias = str | bytes | NDArray[Any] | list[int] | list[float]


class Verb(Protocol[Options, Result]):
    """How a type checker sees a verb. It cannot count an array's axes, so it takes a 3-D array for one sequence."""

    @overload
    def __call__(self, model: Any, sequence: OneSequence, *args: Options.args, **kwargs: Options.kwargs) -> Result: ...

    @overload
    def __call__(
        self, model: Any, sequence: Sequence[Any], *args: Options.args, **kwargs: Options.kwargs
    ) -> Sequence[Result]: ...

    @overload
    def __call__(self, model: Any, sequence: Any, *args: Options.args, **kwargs: Options.kwargs) -> Any: ...


def verb(result: type[Result]) -> Callable[[Callable[Concatenate[Any, Any, Options], Any]], Verb[Options, Result]]:
    """Tell type checkers that a function gives one `result` for one sequence, and one each for many."""
    return lambda function: cast(Any, function)
