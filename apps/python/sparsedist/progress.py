"""Shows a run's lines: with a bar in a terminal or a notebook, and as they come in a log."""

import re
import sys

BAR_WIDTH = 16


class Display:
    def __init__(self) -> None:
        self.has_bar = sys.stdout.isatty() or "ipykernel" in sys.modules
        self._drawn = 0

    def __call__(self, line: str) -> None:
        step = re.match(r"step (\d+)/(\d+) ", line)
        is_bar = False
        if step and self.has_bar and step[1] != step[2]:
            is_bar = True
            line = f"[{'#' * (BAR_WIDTH * int(step[1]) // int(step[2])):{BAR_WIDTH}}] {line}"
        # Spaces cover the last bar, since a notebook knows no code to erase a line.
        print(line.ljust(self._drawn), end="\r" if is_bar else "\n", flush=True)
        self._drawn = len(line) if is_bar else 0
