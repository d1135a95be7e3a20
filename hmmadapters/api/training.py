"""Learn parameters from sequences."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..adapters import pseudocounts_of, with_parameters
from ..core.alphabets import Alphabet
from ..core.errors import InputError, check_count
from ..core.progress import Progress, reporting
from ..core.threads import serial_blas
from ..emissions.choosing import Choice
from ..spec.fit import Fit
from ..spec.groups import Groups, features_of, grouped, rows_of
from ..spec.labels import encode_paths
from ..spec.model import ModelSpec
from ..training import baum_welch as training
from ..training.examples import Examples
from ..training.learning.families import ChainRequest, flat_model, refuse_collapse
from ..training.learning.pruning import accelerated
from ..training.learning.search import best_start
from ..training.priors import check_amount
from ..training.variational import VariationalBayes, VariationalFit
from ..transitions.by_position import ByPosition
from .covariates import with_covariates
from .reading import chosen_device, read


def baum_welch(
    model: Any,
    sequences: Any,
    *,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    weights: Any = None,
    method: str = "baum-welch",
    max_iter: int = 100,
    tol: float = 1e-4,
    pseudocount: Any = 0.0,
    frozen: Iterable[str] = (),
    progress: Progress = False,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> Fit:
    """Train a copy of the model on unlabelled, partly labelled and labelled sequences.

    Zeros stay zeros, a state that is never visited keeps its parameters, and ends are learned only if there are any.

    Args:
        by, lengths: the column that names a data frame's sequences; or the lengths of sequences laid end to end.
        labels: for each sequence, what is known of its states, or None.
        weights: for each sequence, how many times it counts.
        transitions: for each sequence, a matrix for each step. They are data, and are not trained.
        method: "viterbi" counts along each sequence's best path, and not over all paths. "direct" maximises the
            likelihood by its gradient, as is always done for covariates, continuous time and a stationary start.
        tol: training stops when an iteration changes the objective by less.
        pseudocount: a Dirichlet prior. One number is added to each start, transition, end and symbol count whose
            probability is not zero. A dict gives numbers or arrays for "start", "transitions", "ends" and "emissions".
        frozen: which of those parts to leave alone in this call, beside any that the model freezes.
        progress: whether to draw a bar on standard error.
        executor: a Dask `Client` or any `concurrent.futures.Executor`, whose workers share the sequences.
        device: "cuda" or "cpu". By default, where the model or the sequences are.
    """
    given, batch = read(model, sequences, labels, transitions, by, lengths)
    spec, pseudocount = _freezing(given, frozen), pseudocounts_of(model, given, pseudocount)
    examples = Examples(spec, batch, None, weights, threads, chosen_device(device, executor, model, sequences))
    with reporting(progress) as report:
        fit = training.train(spec, examples, pseudocount, method, executor, max_iter, tol, report)
    return replace(fit, model=_like(model, given, fit.model))


def estimate(
    model: Any,
    sequences: Any,
    paths: Any,
    *,
    by: Any = None,
    weights: Any = None,
    pseudocount: Any = 0.0,
    frozen: Iterable[str] = (),
) -> Any:
    """A copy of the model with its parameters counted from sequences whose paths are known.

    A path is state indices, state names, or a result of `viterbi` or `sample`. The model lends its
    structure: the rules of `baum_welch` apply, and a path that it rules out is refused.
    """
    given, batch = read(model, sequences, by=by)
    states, pseudocount = encode_paths(paths, given, batch), pseudocounts_of(model, given, pseudocount)
    if given.chain_columns:  # a known state is a record, which can make the time of an absorption exact
        batch = read(given, sequences, batch.as_given(batch.split(states)), by=by)[1]
    return _like(model, given, training.estimate(_freezing(given, frozen), batch, states, pseudocount, weights))


@serial_blas()
def learn(
    sequences: Any,
    n_states: int,
    *,
    family: Any = None,
    by: Any = None,
    lengths: Any = None,
    transitions: str | None = None,
    time: str | None = None,
    start: str | None = None,
    alphabet: Alphabet | Iterable[str] | None = None,
    order: int = 0,
    covariance: str = "diagonal",
    n_components: int | None = None,
    restarts: int = 10,
    seed: Any = 0,
    weights: Any = None,
    max_iter: int = 500,
    tol: float = 1e-3,
    pseudocount: Any = 0.001,
    progress: Progress = False,
    threads: int | None = None,
    executor: Any = None,
) -> Fit:
    """Find a fully connected model, as a ModelSpec, given only its number of states.

    Many starts are raced, and the best is trained as by `baum_welch`. The Fit's history is of that last stage.

    Args:
        family: a name such as "symbols", "gaussian" or "poisson ~ gc"; a subclass or an instance of `Emissions`; a
            class of `torch.distributions`; or a dict of these by column. By default, the one that the data suggest.
        by, lengths: as for `baum_welch`.
        transitions: a formula, such as "~ temperature", in which the log odds or the log rates are linear.
        time: the column that holds each row's time, for a chain in continuous time.
        start: "stationary", or a formula. With any of these three, the last stage maximises the likelihood itself.
        alphabet, order: of symbols. By default the alphabet is DNA, RNA, PROTEIN, or else the letters that occur.
        covariance: "diagonal" or "full", for Gaussians and mixtures.
        n_components: in each state's mixture; by default 2.
        restarts: how many starts to race, and how many changes to try in each round of improving the winner.
    """
    check_count("restarts", restarts)
    check_count("max_iter", max_iter, minimum=0)
    check_amount("tol", tol)
    data = grouped(sequences, by, lengths, list(family) if isinstance(family, Mapping) else None)
    chain = ChainRequest.of(transitions, time, start, rows_of(data))
    flat, batch = flat_model(
        _without_columns(data, chain.columns, family),
        n_states,
        family,
        alphabet,
        order,
        covariance,
        n_components,
    )
    examples = Examples(flat, batch, weights=weights, threads=threads)
    with reporting(progress) as report:
        plain = best_start(flat, examples, pseudocount, restarts, seed, report)
        if chain.is_plain:
            kind = accelerated if plain.emissions.has_binary_tracks else training.BaumWelch
            fit = kind(plain, examples, pseudocount, executor=executor).fit(max_iter, tol, report)
        else:
            spec = chain.applied_to(plain, batch.bounds)
            batch = batch if spec.is_plain else with_covariates(spec, batch, rows_of(data))
            examples = Examples(spec, batch, weights=weights, threads=threads)
            fit = training.train(spec, examples, 0.0, "direct", executor, max_iter, tol, report)
    refuse_collapse(fit.model, batch)
    return fit


def _without_columns(data: Any, columns: tuple[str, ...], family: Any) -> Any:
    """The chain's columns are not features, though the family may read them too."""
    if not columns or isinstance(family, Mapping):
        return data
    columns = tuple(set(columns) - set(() if family is None else Choice(family).covariates))
    return replace(data, keys=data.keys + columns) if isinstance(data, Groups) else features_of(data, columns)


def _freezing(spec: ModelSpec, parts: Iterable[str]) -> ModelSpec:
    frozen = spec.frozen.union([parts] if isinstance(parts, str) else parts or ())
    return spec if frozen == spec.frozen else spec.replace(frozen=frozen)


def _like(model: Any, given: ModelSpec, trained: ModelSpec) -> Any:
    """The trained parameters in a model of the kind given, with only that model's own parts frozen."""
    if isinstance(form := trained.transition_model, ByPosition):
        trained = trained.replace(transitions=form.own)
    if given.emissions.feature_names and not trained.emissions.feature_names:  # another library's M step drops them
        trained = trained.replace(emissions=trained.emissions.with_feature_names(given.emissions.response_names))
    return with_parameters(model, trained if trained.frozen == given.frozen else trained.replace(frozen=given.frozen))


def variational_bayes(
    model: Any,
    sequences: Any,
    *,
    prior: Mapping[str, Any] | None = None,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    weights: Any = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    progress: Progress = False,
    threads: int | None = None,
) -> VariationalFit:
    """Approximate the posterior over the parameters of a model of symbols or Gaussians, starting from that model.

    The lower bound on the evidence charges for each parameter, so it compares models of any size.

    Args:
        prior: numbers or arrays. "start", "transitions" and "emissions" are Dirichlet concentrations, by default one
            over the length of a row. Gaussians take the normal-Wishart's "means", "beta", "dof" and "scale".
        tol: training stops when an iteration changes the lower bound by less.
    """
    if not isinstance(prior, Mapping | None):
        raise InputError(f"prior must map parts to numbers or arrays, as in {{'transitions': 0.1}}, not {prior!r:.60}")
    spec, batch = read(model, sequences, None, None, by, lengths)
    if family := spec.emissions.numeric:  # another library's own rules of training do not apply
        family = family.with_feature_names(spec.emissions.feature_names)
        spec, batch = spec.replace(emissions=family), replace(batch, values=family.encode(batch.values))
    with reporting(progress) as report:
        examples = Examples(spec, batch, labels, weights, threads)
        return VariationalBayes(spec, examples, prior or {}).fit(max_iter, tol, report)
