"""A Gymnasium id for each preset, such as `simdeck/nes_demo-v0`. Every `import simdeck` runs this."""

from pathlib import Path

import gymnasium

_PRESETS = Path(__file__).parents[1] / "presets"
_MAKERS = f"{__package__}.id_makers"


def register_ids() -> None:
    """It opens no preset, so it cannot tell which are multi-agent. `make_preset` refuses those."""
    for file in sorted(_PRESETS.glob("*.yaml")):
        if (name := f"simdeck/{file.stem}-v0") not in gymnasium.registry:
            gymnasium.register(
                name,
                entry_point=f"{_MAKERS}:make_preset",
                vector_entry_point=f"{_MAKERS}:make_preset_vec",
                kwargs={"preset": file.stem},
            )
