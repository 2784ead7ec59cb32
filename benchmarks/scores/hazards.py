"""How often each shipped hazard catches a driver who ignores it, and how often `scripted` gets through.

The driver who ignores it repeats the actions that `scripted` took in the same episode without the hazard.
Only episodes that `scripted` finishes without it, and whose route has a place for it, count.

    python -m benchmarks.scores.hazards [EPISODES [ENV...]]
"""

import sys

import simdeck
from simdeck.driving.hazards.options import SHIPPED
from simdeck.registry import ENV_REGISTRY, import_object

FIRST_MAP = 3000
ENVS = {
    "metadrive": {"type": "metadrive", "engine": "native"},
    "drive_metadrive": {"type": "drive_metadrive", "engine": "native", "lights": False},
    "md_tactical": {"type": "md_macro", **simdeck.load_config("md_tactical").env.options},
}


def scripted(env, name: str):
    policy = import_object(ENV_REGISTRY.record(ENVS[name]["type"]).policies["scripted"])
    options = [] if name == "drive_metadrive" else [env.unwrapped.options.model_dump()]
    return policy(env.observation_space, env.action_space, *options)


def drive(env, policy, map_seed: int, actions: list | None = None) -> tuple[list, bool, int]:
    """The actions, whether the car arrived, and the hazards that it met."""
    observation, info = env.reset(seed=map_seed, options={"map_seed": map_seed})
    policy.reset(map_seed)
    taken, ended = [], False
    while not ended:
        taken.append(
            policy.act(observation, info) if actions is None else actions[min(len(taken), len(actions) - 1)]
        )
        observation, _, *ends, info = env.step(taken[-1])
        ended = any(ends)
    return taken, info.get("arrive_dest", info.get("success")), info.get("hazards_met", 0)


def main(episodes: int, names: list[str]) -> None:
    for name in names or ENVS:
        with simdeck.make({"env": ENVS[name]}) as env:
            policy = scripted(env, name)
            drives = {seed: drive(env, policy, seed) for seed in range(FIRST_MAP, FIRST_MAP + episodes)}
        finished = {seed: actions for seed, (actions, arrived, _) in drives.items() if arrived}
        print(f"{name}: without hazards, scripted finishes {len(finished)} of {episodes}")
        for kind in (*SHIPPED, "random"):
            with simdeck.make({"env": ENVS[name] | {"hazards": kind}}) as env:
                policy = scripted(env, name)
                ignoring = {seed: drive(env, policy, seed, actions) for seed, actions in finished.items()}
                met = [seed for seed, (*_, count) in ignoring.items() if count]
                caught = sum(not ignoring[seed][1] for seed in met) / max(len(met), 1)
                through = sum(drive(env, policy, seed)[1] for seed in met) / max(len(met), 1)
            print(
                f"  {kind:20} met {len(met):3}, ignoring fails {caught:4.0%}, scripted passes {through:4.0%}"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:])
