"""SMAC's own env, unmodified. It launches the stand-in as its game, from a made-up install."""

import sys

from simdeck.envs.sc2.smac.scenarios import scenarios
from tests.envs.sc2.rigs import make_install


def install_with_smac_maps(folder):
    return make_install(folder, maps=[f"SMAC_Maps/{name}.SC2Map" for name in scenarios()])


def smac_class(copy):
    from absl import flags

    flags.FLAGS.mark_as_parsed()
    sys.path.insert(0, str(copy))
    try:
        from smac.env import StarCraft2Env
    finally:
        sys.path.remove(str(copy))
    return StarCraft2Env
