import ctypes

import numpy as np

from simdeck.core.video import Video

M_PERTURB = -6  # glibc then fills new memory with a byte of our choice.


def test_equal_frames_give_equal_bytes_whatever_was_in_memory(tmp_path):
    blocks = np.random.default_rng(0).integers(0, 255, (14, 14, 3), np.uint8).repeat(6, 0).repeat(6, 1)
    libc = ctypes.CDLL(None)
    try:
        for filling in range(1, 256, 50):
            libc.mallopt(M_PERTURB, filling)
            video = Video(tmp_path / f"{filling}.mp4", 10)
            video.add([np.roll(blocks, shift, 1) for shift in range(20)])
            video.close()
    finally:
        libc.mallopt(M_PERTURB, 0)
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 1
