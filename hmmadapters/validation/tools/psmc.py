"""The log-likelihood in the last round of a .psmc file."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...core.errors import InvalidFile
from ...formats.files import FilePath, reading
from ...models.psmc import Parameters, read_psmcfa
from ...models.psmc.model import factors
from ...spec.model import ModelSpec
from ..report import Finding, Report
from ..validator import validate

_PRINTING = 1e-6  # relative: what times and sizes printed to six decimals can do to a log-likelihood


def judge(output: FilePath, psmcfa: FilePath) -> Report:
    """psmc prints each round's likelihood from before its M step, so that goes with the round before. We do not."""
    with reading(output) as text:
        rounds, is_ours = _read(text)
        if len(rounds) < 2 - is_ours:
            raise InvalidFile("it has no finished round of training")
    spec = rounds[-1][1].spec() if is_ours else psmc_model(rounds[-2][1])
    claim, sequences = rounds[-1][0], list(read_psmcfa(psmcfa).values())
    report = validate(spec, sequences, log_likelihood=claim, precision="float64", explain=False)
    finding, where = report.findings[0], f"Round {len(rounds) - 1}"
    if finding.ok or (finding.error is not None and finding.error <= 1e-3 + _PRINTING * abs(claim)):
        finding = Finding("log_likelihood", "pass", f"It agrees with {claim:.10g}, to the digits of the parameters.")
    return replace(report, findings=(replace(finding, message=f"{where}: {finding.message}"),))


def psmc_model(parameters: Parameters) -> ModelSpec:
    """psmc's own discretisation (Li and Durbin 2011, supplement), which differs a little from `Parameters.spec`.

    After a recombination both go to the same states. They differ in its chance, in the start, and in the emissions.
    """
    theta, rho, times, _ = parameters
    parts, ours = factors(*parameters), parameters.spec().transitions
    means, identity = parts.mean_times, np.eye(len(times))
    after_recombining = identity + (ours - identity) / -np.expm1(-rho * means)[:, None]
    recombining = rho * means / (1 + rho * means / 2)
    start = np.exp(parts.log_prior) * (1 + rho * means / 2)
    with np.errstate(invalid="ignore", divide="ignore"):
        ages = -np.log1p(-recombining) / rho
    ages = np.where((ages >= times) & (ages <= np.append(times[1:], np.inf)), ages, means)
    emissions = np.column_stack([np.exp(-theta * ages), -np.expm1(-theta * ages)])
    transitions = identity + recombining[:, None] * (after_recombining - identity)
    return ModelSpec(start / start.sum(), transitions.clip(0), emissions, check_sums=False)


def _read(lines: Iterable[str]) -> tuple[list[tuple[float, Parameters]], bool]:
    """The first fit's rounds, as a log-likelihood and parameters; and whether hmmadapters wrote the file."""
    rounds: list[tuple[float, Parameters]] = []
    intervals: list[tuple[float, float]] = []
    is_ours, claim = False, np.nan
    for number, line in enumerate(lines, 1):
        tag, *fields = line.split() or [""]
        is_ours |= tag == "CC" and "from hmmadapters" in line
        if tag == "DT":
            raise InvalidFile("psmc's model of divergence, -T, cannot be judged")
        if tag == "RD" and fields == ["0"] and rounds:  # a bootstrap replicate, which is of other data
            break
        try:
            if tag == "LK":
                claim, intervals = float(fields[0]), []
            elif tag == "RS":
                intervals.append((float(fields[1]), float(fields[2])))
            elif tag == "PA":  # which has theta and rho to more decimals than TR
                times, sizes = np.transpose(intervals)
                rounds.append((claim, Parameters(float(fields[1]), float(fields[2]), times, sizes)))
        except (ValueError, IndexError):
            raise InvalidFile(f"line {number} is not as psmc writes {tag}") from None
    return rounds, is_ours
