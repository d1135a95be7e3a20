"""What validation found, for people and for programs."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

Verdict = Literal["pass", "precision loss", "inconclusive", "convention", "fault"]  # from best to worst


@dataclass(frozen=True)
class Finding:
    """The verdict on one claim. Where it is wrong, the fields say where first; positions count from 0."""

    claim: str
    verdict: Verdict
    message: str
    kind: str = ""  # how it is wrong: "value", "nan", "infinite", "shape", "forbidden", "impossible", "sum"
    position: int | None = None
    state: str | None = None
    found: float | str | None = None
    expected: float | str | None = None
    cause: str | None = None  # the errors that together reproduce the claim, if this case tells them from others
    explanation: str | None = None  # of the cause; or, without one, a hint
    other_causes: tuple[str, ...] = ()  # errors that reproduce it, where the case cannot establish one
    error: float | None = None  # its largest: in nats for scores and paths, and otherwise in the claim's own units
    sequence: int | None = None  # which, if there are several

    @property
    def ok(self) -> bool:
        return self.verdict in ("pass", "precision loss")

    @property
    def severity(self) -> int:
        return get_args(Verdict).index(self.verdict)

    def __str__(self) -> str:
        lines = [f"{self.claim}: {self.verdict.upper()}. {self.message}"]
        if self.cause:
            lines.append(f"  Why: {self.cause}. {self.explanation}")
        elif self.explanation:
            lines.append(f"  Hint: {self.explanation}")
        if self.other_causes:
            lines.append(f"  This case cannot tell the cause. It would follow from: {'; '.join(self.other_causes)}.")
        return "\n".join(lines)


@dataclass(frozen=True)
class Report:
    """True, and `ok`, if every claim passes or has only lost precision."""

    findings: tuple[Finding, ...]
    judge: str  # "reference", or "engine" where that stood in
    remark: str = ""  # on what was not judged

    @property
    def ok(self) -> bool:
        return all(finding.ok for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> Verdict:
        """The worst of the findings'."""
        return max(self.findings, key=lambda finding: finding.severity).verdict

    def as_dict(self) -> dict[str, Any]:
        """Ready for strict JSON: infinities and NaN are the strings "inf", "-inf" and "nan"."""
        findings = [{key: _strict(value) for key, value in asdict(each).items()} for each in self.findings]
        remark = {"remark": self.remark} if self.remark else {}
        return {"ok": self.ok, "verdict": self.verdict, "judge": self.judge, "findings": findings} | remark

    def __str__(self) -> str:
        judged = "Judged by the reference." if self.judge == "reference" else "The engine stood in for the reference."
        return "\n".join([*map(str, self.findings), f"{judged} {self.remark}".strip()])

    __repr__ = __str__


def _strict(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
