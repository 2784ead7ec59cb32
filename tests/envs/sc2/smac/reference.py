"""SMAC's and SMACv2's own envs, unmodified. They launch the stand-in from a made-up install."""

import importlib
import sys

from simdeck.envs.sc2.smac.battles.capabilities import MAP_FILE
from simdeck.envs.sc2.smac.battles.maps import map_names
from tests.envs.sc2.rigs import make_install


def install_with_smac_maps(folder):
    return make_install(folder, maps=[f"SMAC_Maps/{name}.SC2Map" for name in (*map_names(), MAP_FILE)])


def module_of(copy, name):
    """A module from a checkout. Both register the same maps with pysc2, which must then take either."""
    from absl import flags
    from pysc2 import maps

    flags.FLAGS.mark_as_parsed()
    sys.path.insert(0, str(copy))
    try:
        module = importlib.import_module(name)
    finally:
        sys.path.remove(str(copy))
    known = {each.__name__: each for each in maps.lib.Map.all_subclasses() if each.filename}
    maps.lib.get_maps = lambda: known
    return module


def smac_class(copy):
    return module_of(copy, "smac.env").StarCraft2Env
