"""`progress.jsonl`: the points of the learning curve, a line each."""

import json
from pathlib import Path
from typing import Any

from simdeck.core.info_keys import COST
from simdeck.experiments.folders import json_text
from simdeck.experiments.journal import Journal
from simdeck.stored import Format, write_atomically

FORMAT = Format("a point of a learning curve")
PROGRESS = "progress.jsonl"
Point = dict[str, Any]


class History:
    """The points of one run's curve, as they are on the disk."""

    def __init__(self, run_folder: Path) -> None:
        self._path = run_folder / PROGRESS
        self._journal = Journal(self._path, FORMAT)
        self._points: list[Point] = self._journal.read(_checked)

    def of(self, kind: str) -> list[Point]:
        """The points of one kind, `train` or `eval`."""
        return [point for point in self._points if point["kind"] == kind]

    def best(self) -> Point | None:
        """The evaluation with the highest mean return; of equals, the latest.

        Under a cost limit it is among those that keep to it or, if none does, the cheapest.
        """
        finite = [point for point in self.of("eval") if point["mean_return"] is not None]
        return max(
            finite, key=lambda point: (-_excess(point), point["mean_return"], point["steps"]), default=None
        )

    def add(self, kind: str, steps: int, **values: Any) -> Point:
        """Append a point, and return it as it will be read."""
        line = json_text({"format": FORMAT.number, "kind": kind, "steps": steps, **values})
        self._journal.add(line)
        self._points.append(json.loads(line))
        return self._points[-1]

    def rewind(self, steps: int) -> None:
        """Forget what came after a checkpoint."""
        self._points = [point for point in self._points if point["steps"] <= steps]
        write_atomically(self._path, "".join(f"{json_text(point)}\n" for point in self._points))


def _excess(point: Point) -> float:
    """How far an evaluation's mean cost is above the limit that it was made under."""
    if (limit := point.get("cost_limit")) is None:
        return 0.0
    return float(max(point.get("measures", {}).get(COST, 0.0) - limit, 0.0))


def _checked(point: Point) -> Point:
    """Raises what `Format` reports as a damaged file, if a key that every point has is missing or wrong."""
    mean = point["mean_return"]
    return point | {
        "kind": str(point["kind"]),
        "steps": int(point["steps"]),
        "mean_return": mean and float(mean),
    }
