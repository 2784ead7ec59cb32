"""Game time."""

from typing import Any

LOOPS_PER_SECOND = 22.4
SCRIPTED_DELAY = 4

# An agent chooses the length of each step. Videos of the scripted policy run in real time.
METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": LOOPS_PER_SECOND / SCRIPTED_DELAY}
