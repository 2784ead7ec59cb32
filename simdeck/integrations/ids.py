"""Gymnasium ids: one for each preset, such as `simdeck/nes_demo-v0`, and one for any config."""

import re

import gymnasium

from simdeck.preset_files import preset_files

_MAKERS = f"{__package__}.id_makers"
_ALLOWED_IN_AN_ID = re.compile(r"[\w.-]+")


def register_ids() -> None:
    """Every `import simdeck` runs this, so it opens no preset.

    A multi-agent one is refused when it is made.
    """
    _register("config", "make_config", {})
    for preset in filter(_ALLOWED_IN_AN_ID.fullmatch, preset_files()):
        _register(preset, "make_preset", {"preset": preset})


def _register(name: str, maker: str, keywords: dict[str, str]) -> None:
    if (env_id := f"simdeck/{name}-v0") not in gymnasium.registry:
        entry_point = f"{_MAKERS}:{maker}"
        gymnasium.register(env_id, entry_point, vector_entry_point=f"{entry_point}_vec", kwargs=keywords)
