"""Draws the README's picture, a frame of each backend: `python docs/picture.py`."""

from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from simdeck.experiments.run import run

HEIGHT, CAPTION = 260, 30
SCENES = {  # Each has a preset, its overrides, and the frame to show.
    "CARLA client, stand-in server": (
        "carla_demo",
        ["env.camera_position=chase", "env.width=260", "env.height=260"],
        95,
    ),
    "MetaDrive": ("md_macro", ["env.map=OC", "env.traffic_density=0.2", "env.lane_num=3"], 14),
    "StarCraft II, stand-in arena": ("sc2_demo", [], 32),
    "NES": ("nes_demo", [], 95),
}


def frames(preset: str, overrides: list[str]):
    with TemporaryDirectory() as folder:
        recorder = f"wrappers=[inherit, {{record_video: {{folder: {folder}/scenes}}}}]"
        run(preset, [*overrides, "run.policy=scripted", "run.episodes=1", recorder], out=folder)
        video = cv2.VideoCapture(str(next(Path(folder).glob("scenes/*.mp4"))))
        while (frame := video.read()[1]) is not None:
            yield frame


def tile(caption: str, preset: str, overrides: list[str], index: int) -> np.ndarray:
    with closing(frames(preset, overrides)) as played:
        *_, frame = islice(played, index + 1)
    if preset == "carla_demo":  # It tiles three cars' views, and one is enough.
        frame = frame[:, : frame.shape[1] // 3]
    width = round(frame.shape[1] * HEIGHT / frame.shape[0])
    frame = cv2.resize(frame, (width, HEIGHT), interpolation=cv2.INTER_AREA)
    frame = cv2.copyMakeBorder(frame, 0, CAPTION, 3, 3, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(
        frame, caption, (4, HEIGHT + 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (40, 40, 40), 1, cv2.LINE_AA
    )


if __name__ == "__main__":
    picture = np.hstack([tile(caption, *scene) for caption, scene in SCENES.items()])
    cv2.imwrite(str(Path(__file__).with_name("images") / "backends.png"), picture)
