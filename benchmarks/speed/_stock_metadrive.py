"""Stock MetaDrive's top-down env under md_macro's load, in a process of its own: it needs the one engine."""

import logging
import multiprocessing
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_STEP

TRAFFIC_RANGE_M = 250
WAIT_S = 600


class StockHighway:
    """Ten straights of five lanes. The traffic of the first 250 m drives from the start, as in md_macro."""

    def __init__(self):
        os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")  # Its view is pygame's.
        import_metadrive()
        from metadrive.envs.top_down_env import TopDownMetaDrive
        from metadrive.policy.idm_policy import IDMPolicy

        highway = {"type": "block_sequence", "config": "S" * 10, "lane_num": 5, "exit_length": 70}
        view = {"resolution_size": 200, "distance": 50, "frame_stack": 3, "post_stack": 10, "frame_skip": 1}
        self.env = TopDownMetaDrive(
            {
                **view,
                "map_config": highway,
                "num_scenarios": 100,
                "traffic_density": 0.3,
                "physics_world_step_size": 0.03,
                "agent_policy": IDMPolicy,
                "log_level": logging.CRITICAL,
            }
        )

    def reset(self, map_seed):
        self.env.reset(seed=map_seed)
        traffic = self.env.engine.traffic_manager
        while traffic.block_triggered_vehicles:
            block = traffic.block_triggered_vehicles.pop()
            if block.trigger_road.get_lanes(self.env.current_map.road_network)[0].end[0] > TRAFFIC_RANGE_M:
                traffic.clear_objects(block.vehicles)
            else:
                traffic._traffic_vehicles += traffic.get_objects(block.vehicles).values()
        return 1 + len(traffic._traffic_vehicles)

    def step(self, frames_per_control):
        """0.9 s and one observation."""
        self.env.config["decision_repeat"] = frames_per_control
        for _ in range(FRAMES_PER_STEP // frames_per_control - 1):
            self.env._step_simulator(self.env._preprocess_actions([0, 0]))
        self.env.step([0, 0])


def _serve(pipe):
    stock = StockHighway()
    for method, argument in iter(pipe.recv, None):
        start = time.process_time()
        result = getattr(stock, method)(argument)
        pipe.send((time.process_time() - start, result))


@contextmanager
def stock_highway() -> Iterator:
    """A function that calls a method of `StockHighway`, and returns its CPU seconds and its result."""
    context = multiprocessing.get_context("spawn")
    pipe, far_end = context.Pipe()
    process = context.Process(target=_serve, args=(far_end,), daemon=True)
    process.start()
    far_end.close()

    def call(method, argument):
        pipe.send((method, argument))
        if not pipe.poll(WAIT_S):
            raise TimeoutError(f"stock MetaDrive did not finish {method} in {WAIT_S} s")
        return pipe.recv()

    try:
        yield call
    finally:
        process.kill()
        process.join()
