"""Run a program as a target, over JSON lines. Nothing that it does can block us, fill our memory, or outlive us."""

import json
import os
import selectors
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from .calling import Misbehaved, Refused, Subject, as_claim, parts_of_answer
from .contract import CLAIMS, Contract
from .problem import AnyProblem, plain

_CHUNK = 2**16
_MESSAGES_KEPT = 1000  # the last bytes of standard error
_POLL_SECONDS = 0.1


class _Finished(Misbehaved):
    """It exited with status 0, and without a word."""


class Program:
    """One process answers request after request, and is replaced when it misbehaves."""

    def __init__(self, command: Sequence[str], contract: Contract) -> None:
        self.command, self.contract = list(command), contract
        self._process: Any = None
        self._messages = b""

    def ask(self, problem: AnyProblem, seconds: float) -> Any:
        is_new = self._process is None
        if is_new:
            pipe = subprocess.PIPE
            with _interruptions_postponed():
                self._process = subprocess.Popen(
                    self.command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
                )
            os.set_blocking(self._process.stdin.fileno(), False)
        try:
            line = self._exchange(_request(problem, self.contract), _longest_reply(problem), seconds)
            return _read_reply(line, self.contract.task, problem)
        except Refused:
            raise
        except Misbehaved as failure:
            self.close()
            if isinstance(failure, _Finished) and not is_new:  # a program may answer just once
                return self.ask(problem, seconds)
            said = self._messages.decode(errors="replace").strip()
            raise Misbehaved(failure.kind, f"{failure}\nStandard error: {said}" if said else str(failure)) from None

    def close(self) -> None:
        """End the program, and whatever it started."""
        if self._process is not None:
            with self._process as process, suppress(ProcessLookupError, PermissionError):
                self._process = None
                os.killpg(process.pid, signal.SIGKILL)

    def _exchange(self, request: bytes, limit: int, seconds: float) -> bytes:
        process, deadline = self._process, time.monotonic() + seconds
        unsent, reply, self._messages = memoryview(request), bytearray(), b""
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stdout, selectors.EVENT_READ)
            selector.register(process.stderr, selectors.EVENT_READ)
            while time.monotonic() < deadline:
                # Asked first, so that all it wrote is read. A child of its own may be holding the pipes open.
                status = process.poll()
                ready = [key.fileobj for key, _ in selector.select(_POLL_SECONDS if status is None else 0)]
                if process.stdin in ready and not (unsent := self._send(unsent)):
                    selector.unregister(process.stdin)
                if process.stderr in ready:
                    self._messages = (self._messages + _receive(process.stderr, selector))[-_MESSAGES_KEPT:]
                if process.stdout in ready:
                    reply += (chunk := _receive(process.stdout, selector))
                    if b"\n" in chunk and reply.strip():
                        return _only_line(reply, is_early=bool(unsent))
                    if len(reply) > limit:
                        raise Misbehaved("garbage", f"It wrote over {limit:,} bytes: {excerpt(reply)}")
                elif status is not None and process.stderr not in ready:
                    if status == 0 and reply.strip():
                        return bytes(reply)
                    raise _exit_failure(status)
                elif not selector.get_map():
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
        hint = "A reply must end in a newline and be flushed, without waiting for the input to end."
        raise Misbehaved("hang", f"There was no reply after {seconds:.3g} s. {hint}")

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[self._process.stdin.write(unsent[:_CHUNK]) or 0 :]
        except BrokenPipeError:
            return unsent[:0]


@contextmanager
def _interruptions_postponed() -> Iterator[None]:
    """An interruption between starting a child and noting its id would leave it running."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers, received = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else (), []
    handlers = {number: handler for number in numbers if callable(handler := signal.getsignal(number))}
    for number in handlers:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in received:
            signal.raise_signal(each)


def _receive(stream: Any, selector: selectors.BaseSelector) -> bytes:
    if not (chunk := stream.read(_CHUNK)):
        selector.unregister(stream)
    return chunk


def _only_line(output: bytearray, is_early: bool) -> bytes:
    line, _, rest = output.strip().partition(b"\n")
    if rest or is_early:
        what = "more than one line" if rest else "before it had read the request"
        raise Misbehaved("garbage", f"It wrote {what}: {excerpt(output)}")
    return bytes(line)


def _exit_failure(status: int) -> Misbehaved:
    if status < 0:
        return Misbehaved("crash", f"It was killed by signal {-status} ({signal.strsignal(-status)}).")
    return (Misbehaved if status else _Finished)("crash", f"It exited with status {status}, and gave no reply.")


def _request(problem: AnyProblem, contract: Contract) -> bytes:
    fields = {"task": contract.task, "precision": contract.precision, **plain(problem.given())}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def _longest_reply(problem: AnyProblem) -> int:
    """In bytes: room for any task's answer, however it is printed."""
    return 2**20 + 400 * problem.work


def _read_reply(line: bytes, task: str, problem: AnyProblem) -> Any:
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise Misbehaved("garbage", f"The reply is not a JSON object: {excerpt(line)}")
    if reply.get("error"):
        raise Refused("error", f"It replied with an error: {reply['error']!r:.500}")
    if parts_of_answer(task, problem):
        return as_claim(reply.get(CLAIMS[task], reply), task, problem)
    if CLAIMS[task] == "alignment" and "score" in reply:
        return as_claim(reply.get("alignment", reply["score"]), task, problem)
    if CLAIMS[task] not in reply:
        raise Misbehaved("garbage", f'The reply has no "{CLAIMS[task]}": {excerpt(line)}')
    return as_claim(reply[CLAIMS[task]], task, problem)


def excerpt(output: bytes | bytearray) -> str:
    return repr(output[:200].decode(errors="replace")) + ("..." if len(output) > 200 else "")


_RUN_COMMAND = """\
import json
import subprocess


def decode(problem):
    fields = {{name: np.asarray(each).tolist() for name, each in vars(problem).items() if each is not None}}
    request = json.dumps({{"task": {task!r}, "precision": {precision!r}, **fields}}).replace("-Infinity", '"-inf"')
    command = {command!r}
    run = subprocess.run(command, input=request + "\\n", stdout=subprocess.PIPE, text=True, timeout=60, check=True)
    reply = json.loads(run.stdout)
    return {answer}
"""


def subject_of_command(command: Sequence[str], task: str, precision: str) -> Subject:
    answer = f'reply["{CLAIMS[task]}"]'
    if task in ("baum_welch", "gradients"):
        answer = f'reply.get("{CLAIMS[task]}", reply)'
    elif CLAIMS[task] == "alignment":
        answer = 'reply.get("alignment", reply.get("score"))'
    source = _RUN_COMMAND.format(task=task, precision=precision, command=list(command), answer=answer)
    return Subject(shlex.join(command), source, ("--", *command))
