"""Results on standard output; progress and notices on standard error."""

import io
import json
import logging
import sys
import time
import warnings
from contextlib import ExitStack
from typing import Any, Self

from induce.core.errors import InduceWarning, printable
from induce.core.steps import Step

QUIET_SECONDS = 0.5  # a short job shows no progress


class Console(logging.Handler):
    """While it is entered, it shows the library's warnings, and says when kernels are compiled."""

    def __init__(self) -> None:
        super().__init__()
        self._exit = ExitStack()
        self._next_progress = time.monotonic() + QUIET_SECONDS
        self._status = ""
        self._compiling = False

    def __enter__(self) -> Self:
        self._exit.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always", InduceWarning)
        warnings.showwarning = lambda message, *_, **__: self.notice(str(message))
        compiler = logging.getLogger("induce.compile")
        compiler.setLevel(logging.INFO)
        compiler.addHandler(self)
        self._exit.callback(compiler.removeHandler, self)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        return self

    def __exit__(self, *_: object) -> None:
        self._show_status("")
        self._exit.close()

    def emit(self, record: logging.LogRecord) -> None:
        if not self._compiling:
            self._compiling = True
            self.notice(record.getMessage())

    def _show_status(self, status: str) -> None:
        if status != self._status:
            print(f"\r{status:{len(self._status)}}\r", end="", file=sys.stderr, flush=True)
            self._status = status

    def progress(self, step: Step) -> None:
        if sys.stderr.isatty() and time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + 0.1
            self._show_status(f"{step.stage} {step.fraction:.0%}")

    def notice(self, message: str) -> None:
        self._show_status("")
        print(f"induce: {printable(message)}", file=sys.stderr, flush=True)

    def evidence(self, evidence: object) -> None:
        """As notices, for when standard output holds a table."""
        for line in str(evidence).splitlines():
            self.notice(f"{line}.")

    def fail(self, message: str) -> int:
        self.notice(f"error: {message}")
        return 2

    def text(self, text: str) -> None:
        self._show_status("")
        print(text, flush=True)

    def json(self, result: Any) -> None:
        self.text(json.dumps(result, indent=2, default=str))

    def table(self, frame: Any, as_json: bool) -> None:
        """A Polars frame, as CSV or as a JSON object for each row."""
        from induce.core.frames import json_rows
        from induce.formats.output import to_csv

        if as_json:
            self.json(json_rows(frame))
        else:
            lines = to_csv(frame).decode().removesuffix("\n")
            self.text(
                "\n".join(map(printable, lines.split("\n"))) if sys.stdout.isatty() else lines
            )
