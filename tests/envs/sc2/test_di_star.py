"""DI-star's own model and agent, with random weights, on what simdeck gives them."""

import json

import numpy as np
import pytest
from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs import sc2
from tests.envs.sc2.rigs import attached

pytestmark = [pytest.mark.train, pytest.mark.filterwarnings("ignore")]
WHOLE_GRID = {"feature": {}}


@pytest.fixture(scope="module")
def example(di_star_copy):
    from examples import distar_play

    return distar_play


@pytest.fixture(scope="module")
def model(example, di_star_copy):
    import torch

    torch.manual_seed(0)
    with torch.no_grad():
        yield example.new_model(di_star_copy, "terran")


def collate(*items):
    from torch.utils.data import default_collate

    return default_collate(items)


def finite(tensors):
    return all(tensor.isfinite().all() for tensor in tensors.values())


def test_the_model_takes_an_observation_and_step_takes_either_of_its_outputs(example, model, env_with):
    env, state = env_with(**WHOLE_GRID, masks=False), example.first_state(model)
    observation, _ = env.reset(seed=0)
    output = model.compute_logp_action(**collate(observation), hidden_state=state)
    assert finite(output["logit"])
    observation = env.step(output)[0]
    assert observation["scalar_info"]["last_action_type"] == output["action_info"]["action_type"].item()
    action, count, _ = output = model(**collate(observation), hidden_state=state)
    observation = env.step(output)[0]
    chosen = action["selected_units"][0, : max(count.item() - 1, 0)].tolist()
    assert np.flatnonzero(observation["entity_info"]["last_selected_units"]).tolist() == sorted(chosen)


def test_the_model_warms_up_on_blank_step_data(model):
    core = model.cfg.encoder.core_lstm
    blank = sc2.fake_step_data(True, 1, False, core.hidden_size, core.num_layers, as_torch=True)
    assert finite(model.compute_logp_action(**blank)["logit"])


def test_a_padded_sequence_of_a_dataset_gives_a_finite_loss(
    example, model, di_star_copy, tmp_path, game, env_with
):
    with env_with() as env:
        _, info = env.reset(seed=0)
        env.step(sc2.make_action("Attack_pt", selected_units=info["army"], target_location=5))
        replay = env.save_replay(tmp_path)
    sc2.write_dataset(replay, tmp_path / "out", engine="attach", ports=[game.port])
    (batch,) = sc2.ReplayDataset(tmp_path / "out", sequence_length=2)
    assert batch["action_mask"]["action_type"].tolist() == [True, False]
    logits, inferred, _ = model.sl_train(**batch, traj_lens=[2], hidden_state=example.first_state(model))
    loss = example.import_di_star(di_star_copy, "distar.agent.default.sl_training.sl_loss").SupervisedLoss({})
    labels = (batch[name] for name in ("action_info", "action_mask", "selected_units_num", "entity_num"))
    assert loss.compute_loss(logits, *labels, inferred)["total_loss"].isfinite()


def test_the_critic_takes_the_value_feature(example, model, di_star_copy, new_game, closer):
    env = closer(sc2.SC2MultiEnv(attached(new_game(), new_game(), **WHOLE_GRID, value_feature=True)))
    critic = example.import_di_star(di_star_copy, "distar.agent.default.model.obs_encoder.value_encoder")
    observations = env.reset(seed=0)[0].values()
    assert (
        critic.ValueEncoder(model.whole_cfg)(collate(*(each["value_feature"] for each in observations)))
        .isfinite()
        .all()
    )


def test_di_stars_agent_plays_on_our_features(
    example, model, di_star_copy, tmp_path, game, env_with, monkeypatch
):
    seen = {}

    def keep(request, response):
        name = response.WhichOneof("response")
        seen[name] = getattr(sc_pb.Response.FromString(response.SerializeToString()), name)

    game.tamper = keep
    _, info = env_with(**WHOLE_GRID).reset(seed=0)
    z = [[[5] * 20, [3], [0] * 20, 100]]
    (tmp_path / "z.json").write_text(json.dumps({"Arena": {"terran": {info["home_location"]: z}}}))
    module = example.import_di_star(di_star_copy, "distar.agent.default.agent")
    monkeypatch.setattr(module, "Features", sc2.Features)
    monkeypatch.setattr(module, "Model", lambda settings: model)
    settings = {"actor": {"job_type": "eval", "use_cuda": False}, "env": {"realtime": False}}
    agent = module.Agent(type(model.whole_cfg)(settings | {"agent": {"z_path": str(tmp_path / "z.json")}}))
    observation = {"raw_obs": seen["observation"], "opponent_obs": None, "action_result": [1]}
    agent.reset("Arena", "terran", seen["game_info"], observation)
    tags = [unit.tag for unit in seen["observation"].observation.raw_data.units]
    agent._last_selected_unit_tags = tags[2:4]
    (action,) = agent.step(observation)
    assert np.flatnonzero(agent._observation["entity_info"]["last_selected_units"]).tolist() == [2, 3]
    assert {*action["unit_tags"], action["target_unit_tag"]} <= set(tags)


def test_the_example_plays_a_checkpoint(example, model, di_star_copy, tmp_path, game, capsys):
    import torch

    torch.save(
        {"model": model.state_dict() | {"value_networks.winloss": torch.zeros(1)}}, tmp_path / "model.pth"
    )
    settings = ["env.engine=attach", f"env.ports=[{game.port}]", "env.map=Arena", "env.max_steps=2"]
    example.main([str(di_star_copy), str(tmp_path / "model.pth"), "sc2", *settings])
    assert "game 1: undecided at loop " in capsys.readouterr().out
    assert len(game.sent("step")) == 2
