"""A runtime in a process of its own, which holds one model and runs it when asked."""

import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

TURN_MS = 80


class Side:
    """Speaks to runner or peer.py. Between turns it is stopped, so that its threads cannot spin."""

    def __init__(self, words: Sequence[object]) -> None:
        self.command = [str(word) for word in words]
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.report: dict[str, float] = json.loads(self.answer())
        self.process.send_signal(signal.SIGSTOP)

    def __enter__(self) -> "Side":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def answer(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline()) or sys.exit(f"failed: {' '.join(self.command)}")

    @contextmanager
    def awake(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        yield
        self.process.send_signal(signal.SIGSTOP)

    def run(self, callers: int = 1) -> float:
        """Return the milliseconds of one run by each of so many callers."""
        print(callers, file=self.process.stdin)
        return float(self.answer())

    def turn(self) -> list[float]:
        """Time runs for a moment. Of several, the first only wins back the caches."""
        with self.awake():
            times = [self.run()]
            while sum(times) < TURN_MS:
                times.append(self.run())
        return times[1:] or times

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
