"""An episode's measurements and images on disk."""

import json
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from simdeck.stored import claim

if TYPE_CHECKING:
    from simdeck.envs.carla.world.actors import Actor

FORMAT = 1


class EpisodeLog:
    """One episode's log: a new folder with `episode.json`, `ACTOR.jsonl` and `ACTOR/STEP.png`."""

    def __init__(self, log_dir: Path, seed: int | None, description: Mapping[str, Any]) -> None:
        stem = "episode" if seed is None else f"seed{seed}"
        numbers = count(len(list(log_dir.glob(f"{stem}-*"))))
        self.folder = claim((log_dir / f"{stem}-{number:04d}" for number in numbers), folder=True)
        header = {"format": FORMAT, "seed": None if seed is None else int(seed), **description}
        (self.folder / "episode.json").write_text(json.dumps(header, indent=2) + "\n", encoding="utf-8")

    def write(self, actors: Iterable["Actor"], step: int, rewards: Mapping[str, float]) -> None:
        for actor in actors:
            name = actor.spec.name
            if actor.spec.log_measurements and actor.spec.type != "camera":
                with (self.folder / f"{name}.jsonl").open("a", encoding="utf-8") as file:
                    file.write(json.dumps(actor.info() | {"reward": rewards.get(name)}) + "\n")
            if not actor.spec.log_images:
                continue
            for key, picture in actor.pictures().items():
                folder = self.folder / name / key if actor.spec.sensors else self.folder / name
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{step:06d}.png").write_bytes(
                    cv2.imencode(".png", picture[:, :, ::-1])[1].tobytes()
                )
