import errno
import os
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.core.video import Video

COLOURS = [(255, 0, 0), (0, 200, 0), (20, 40, 220), (128, 128, 128)]


def write(path, frames, fps=None):
    with closing(Video(path, fps)) as video:
        for frame in frames:
            video.add(frame)


def plain_frames(shape=(33, 47)):
    return [np.full((*shape, 3), colour, np.uint8) for colour in COLOURS]


@pytest.mark.parametrize("fps", [0.01, 22.4, 60.0988, 600])
def test_a_video_is_in_the_format_that_browsers_play_and_keeps_its_colours_and_rate(tmp_path, fps):
    write(tmp_path / "v.mp4", [plain_frames()[:2], [], *plain_frames((60, 20))[2:]], fps)
    with av.open(tmp_path / "v.mp4") as file:
        stream = file.streams.video[0]
        frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(stream)]
        assert (stream.codec_context.name, stream.format.name) == ("h264", "yuv420p")
        assert float(stream.average_rate) == pytest.approx(fps, rel=1e-4)
    assert {frame.shape for frame in frames} == {(34, 48, 3)}
    assert np.abs(np.array([frame[10, 10] for frame in frames], int) - COLOURS).max() <= 4


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "pipe:1", "100%d"])
def test_any_name_is_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(Path("plain.mp4"), plain_frames())
    write(Path(name, "v.mp4"), plain_frames())
    assert Path(name, "v.mp4").read_bytes() == Path("plain.mp4").read_bytes()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("count", [1, 100])
def test_a_full_disk_is_an_error_that_names_the_video_and_leaves_no_broken_file(tmp_path, capfd, count):
    path = tmp_path / "v.mp4"
    path.symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"v\.mp4") as raised:
        write(path, np.random.default_rng(0).integers(0, 256, (count, 96, 96, 3), np.uint8))
    assert (raised.value.errno, path.is_symlink(), capfd.readouterr().err) == (errno.ENOSPC, False, "")


@pytest.mark.parametrize("frame", [None, np.zeros((4, 4), np.uint8), np.zeros((0, 4, 3), np.uint8)])
def test_what_is_no_picture_is_refused(tmp_path, frame):
    with pytest.raises(ConfigError, match=r"uint8 \(H, W, 3\)"):
        write(tmp_path / "v.mp4", [frame])


def test_a_video_that_is_never_closed_is_finished_all_the_same(tmp_path):
    video = Video(tmp_path / "v.mp4", None)
    for frame in plain_frames():
        video.add(frame)
    del video
    with av.open(tmp_path / "v.mp4") as file:
        assert len(list(file.decode(video=0))) == len(COLOURS)
