"""The JSON of requests and replies, as docs/reference/fuzz-protocol.md defines them."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .calling import Misbehaved, Refused, as_claim
from .contract import CLAIMS, Contract
from .problem import Problem


def plain(values: Any) -> Any:
    """Arrays as lists for strict JSON, in which infinities and NaN are strings."""
    if isinstance(values, Mapping):
        return {name: plain(each) for name, each in values.items()}
    array = np.asarray(values)
    if np.isfinite(array).all():
        return array.tolist()
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()


def request(problem: Problem, contract: Contract) -> bytes:
    fields = {"task": contract.task, "precision": contract.precision, **plain(problem.arrays())}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def longest_reply(problem: Problem) -> int:
    """In bytes: room for every number of any task's answer, however it is printed."""
    return 2**20 + 400 * problem.n_states * (problem.length + problem.n_states + problem.n_symbols)


def read_reply(line: bytes, task: str, problem: Problem) -> Any:
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise Misbehaved("garbage", f"The reply is not a JSON object: {excerpt(line)}")
    if reply.get("error"):
        raise Refused("error", f"It replied with an error: {reply['error']!r:.500}")
    if task == "baum_welch":
        return as_claim(reply.get("trained", reply), task, problem)
    if CLAIMS[task] not in reply:
        raise Misbehaved("garbage", f'The reply has no "{CLAIMS[task]}": {excerpt(line)}')
    return as_claim(reply[CLAIMS[task]], task, problem)


def excerpt(output: bytes | bytearray) -> str:
    return repr(output[:200].decode(errors="replace")) + ("..." if len(output) > 200 else "")
