"""The features once more, slowly: plain Python over protobuf's objects, and numpy's half floats."""

import numpy as np

from simdeck.envs.sc2.features import tables

HEIGHT, WIDTH = 152, 160
LAYERS = ["height_map", "visibility_map", "creep", "player_relative", "alerts", "pathable", "buildable"]
EFFECTS = {
    1: "PsiStorm",
    7: "NukeDot",
    9: "LiberatorDefenderZone",
    10: "BlindingCloud",
    11: "CorrosiveBile",
    12: "LurkerSpines",
}
COPIED = (
    "display_type cloak is_blip is_powered is_hallucination is_active assigned_harvesters weapon_cooldown "
    "attack_upgrade_level armor_upgrade_level shield_upgrade_level"
)
DTYPES = {
    **dict.fromkeys(
        f"{COPIED} alliance x y cargo_space_taken cargo_space_max order_length is_in_cargo".split(), "u1"
    ),
    **dict.fromkeys(["unit_type", "addon_unit_type", "buff_id_0", "buff_id_1"], "i2"),
    **{f"order_id_{place}": "i2" for place in range(4)},
    **{f"{name}_ratio": "f2" for name in ("health", "shield", "energy")},
    **dict.fromkeys(
        ["build_progress", "mineral_contents", "vespene_contents", "order_progress_0", "order_progress_1"],
        "f2",
    ),
}


def byte(value):
    return int(min(value, 255)) if value > 0 else 0


def half(value):
    return np.float32(np.float16(min(value, 65504) if value > 0 else 0))


def index(ids, game_id):
    return ids.index(game_id) if game_id in ids else 0


def body(item, carrier, map_height):
    row = {
        "tag": item.tag,
        "unit_type": index(tables.UNIT_TYPES, item.unit_type),
        "alliance": carrier.alliance,
    }
    row["x"], row["y"] = byte(carrier.pos.x), byte(np.float32(map_height - carrier.pos.y))
    for name in ("health", "shield", "energy"):
        amount, maximum = getattr(item, name), getattr(item, f"{name}_max")
        if maximum > 0:
            row[f"{name}_ratio"] = half(half(amount) / half(half(maximum) + np.float32(1e-6)))
    return row


def entities(units, map_height):
    types = {unit.tag: unit.unit_type for unit in units}
    rows = []
    for unit in units:
        row = body(unit, unit, map_height) | {name: byte(getattr(unit, name)) for name in COPIED.split()}
        row["cargo_space_taken"] = min(byte(unit.cargo_space_taken), 8)
        row["cargo_space_max"] = min(byte(unit.cargo_space_max), 8)
        row["build_progress"] = half(unit.build_progress)
        row["mineral_contents"] = half(unit.mineral_contents) / np.float32(1800)
        row["vespene_contents"] = half(unit.vespene_contents) / np.float32(2500)
        row["addon_unit_type"] = index(tables.ADDONS, types.get(unit.add_on_tag)) if unit.add_on_tag else 0
        row["order_length"] = byte(len(unit.orders))
        for place, order in enumerate(unit.orders):
            row[f"order_id_{place}"] = (tables.QUEUE_INDEX if place else tables.ORDER_INDEX).get(
                order.ability_id, 0
            )
            row[f"order_progress_{place}"] = half(order.progress)
        row |= {f"buff_id_{place}": index(tables.BUFFS, buff) for place, buff in enumerate(unit.buff_ids)}
        rows += [
            row,
            *(body(passenger, unit, map_height) | {"is_in_cargo": 1} for passenger in unit.passengers),
        ]
    return rows[:512]


def layers(observation):
    found = {}
    for name in LAYERS:
        layer = getattr(observation.feature_layer_data.minimap_renders, name)
        pixels = np.frombuffer(layer.data, np.uint8)
        pixels = np.unpackbits(pixels) if layer.bits_per_pixel == 1 else pixels
        height, width = layer.size.y, layer.size.x
        found[name] = np.pad(
            pixels[: height * width].reshape(height, width), ((0, HEIGHT - height), (0, WIDTH - width))
        )
    return found


def effects(observation, map_height):
    found = {name: [] for name in EFFECTS.values()}
    for effect in observation.raw_data.effects:
        own = effect.owner == observation.player_common.player_id
        if effect.effect_id in EFFECTS and not (own and effect.effect_id in (9, 12)):
            on_map = [point for point in effect.pos if 0 <= point.x < WIDTH and 0 <= point.y <= map_height]
            found[EFFECTS[effect.effect_id]] += [
                int(point.x) + int(map_height - point.y) * WIDTH for point in on_map
            ]
    return {f"effect_{name}": np.array((cells + [0] * 100)[:100], np.int16) for name, cells in found.items()}


def counts(rows, name, length):
    return np.bincount([row.get(name, 0) for row in rows], minlength=length).clip(max=255).astype(np.uint8)


def statistics(observation):
    names = (
        "minerals vespene food_used food_cap food_army food_workers "
        "idle_worker_count army_count warp_gate_count larva_count"
    )
    return np.log1p([getattr(observation.player_common, name) for name in names.split()]).astype(np.float32)


def upgrades(observation):
    return np.isin(tables.UPGRADES, observation.raw_data.player.upgrade_ids[:20]).astype(np.uint8)


def battle_score(observation):
    details = observation.score.score_details
    minerals, vespene = (
        sum([killed.none, killed.army, killed.economy, killed.technology, killed.upgrade])
        for killed in (details.killed_minerals, details.killed_vespene)
    )
    return minerals + 1.5 * vespene


def value_feature(observation, opponent, own, map_height):
    theirs = [body(unit, unit, map_height) for unit in opponent.raw_data.units if unit.alliance == 1]
    rows = [*(row | {"theirs": True} for row in theirs), *own][:512]
    columns = {
        "unit_type": ("unit_type", "i2"),
        "unit_x": ("x", "u1"),
        "unit_y": ("y", "u1"),
        "unit_alliance": ("theirs", "?"),
    }
    filled = rows + [{}] * (512 - len(rows))
    return {
        **{
            key: np.array([row.get(name, 0) for row in filled], dtype)
            for key, (name, dtype) in columns.items()
        },
        "total_unit_count": len(rows),
        "enemy_unit_counts_bow": counts(theirs, "unit_type", 260),
        "enemy_unit_type_bool": counts(theirs, "unit_type", 260).clip(max=1),
        "enemy_agent_statistics": statistics(opponent),
        "enemy_upgrades": upgrades(opponent),
        "own_units_spatial": layers(observation)["player_relative"][None] == 1,
        "enemy_units_spatial": layers(opponent)["player_relative"][None] == 1,
    }


def transform(game_info, response, opponent=None):
    observation, map_height = response.observation, game_info.start_raw.map_size.y
    rows = entities(observation.raw_data.units, map_height)
    own, enemies = ([row for row in rows if row["alliance"] == alliance] for alliance in (1, 4))
    races = {player.player_id: player.race_requested for player in game_info.player_info}
    home_race = races.pop(observation.player_common.player_id, 0)
    result = {
        "spatial_info": layers(observation) | effects(observation, map_height),
        "entity_info": {
            name: np.array([row.get(name, 0) for row in rows], dtype) for name, dtype in DTYPES.items()
        },
        "entity_num": len(rows),
        "scalar_info": {
            "time": np.float32(observation.game_loop),
            "home_race": np.uint8(home_race),
            "away_race": np.uint8([0, *races.values()][-1]),
            "agent_statistics": statistics(observation),
            "upgrades": upgrades(observation),
            "unit_counts_bow": counts(own, "unit_type", 260),
            "unit_type_bool": counts(own, "unit_type", 260).clip(max=1),
            "unit_order_type": counts(own, "order_id_0", 269).clip(max=1),
            "enemy_unit_type_bool": counts(enemies, "unit_type", 260).clip(max=1),
        },
        "game_info": {
            "map_name": game_info.map_name,
            "action_result": np.array([error.result for error in response.action_errors], np.int64),
            "game_loop": observation.game_loop,
            "tags": np.array([row["tag"] for row in rows], np.uint64),
            "battle_score": battle_score(observation),
            "opponent_battle_score": battle_score(opponent.observation) if opponent else 0.0,
        },
    }
    if opponent:
        result["value_feature"] = value_feature(observation, opponent.observation, own, map_height)
    return result
