"""`progress.jsonl`: the points of the learning curve, as they come."""

import json
from pathlib import Path
from typing import Any

from simdeck.errors import ConfigError
from simdeck.experiments.folders import json_text
from simdeck.stored import require_format, write_atomically

FORMAT = 1
PROGRESS = "progress.jsonl"
Point = dict[str, Any]


class History:
    def __init__(self, run_folder: Path) -> None:
        self._path = run_folder / PROGRESS
        text = self._path.read_text(encoding="utf-8") if self._path.exists() else ""
        try:
            # What follows the last newline was cut short by a kill.
            self._points: list[Point] = [json.loads(line) for line in text.split("\n")[:-1]]
            newest = max((point["format"] for point in self._points), default=FORMAT)
        except (ValueError, KeyError, TypeError):
            raise ConfigError(f"{self._path} is damaged") from None
        require_format(self._path, newest, FORMAT)

    def of(self, kind: str) -> list[Point]:
        return [point for point in self._points if point["kind"] == kind]

    def best(self) -> Point | None:
        """The evaluation with the highest mean return; of equals, the latest."""
        finite = [point for point in self.of("eval") if point["mean_return"] is not None]
        return max(finite, key=lambda point: (point["mean_return"], point["steps"]), default=None)

    def add(self, kind: str, steps: int, **values: Any) -> None:
        line = json_text({"format": FORMAT, "kind": kind, "steps": steps, **values})
        self._points.append(json.loads(line))
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")

    def rewind(self, steps: int) -> None:
        """Forget what came after a checkpoint."""
        self._points = [point for point in self._points if point["steps"] <= steps]
        write_atomically(self._path, "".join(f"{json_text(point)}\n" for point in self._points))
