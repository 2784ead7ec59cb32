"""The keys of MetaDrive's config that are not options of `metadrive`, and why."""

from collections.abc import Mapping
from typing import Any

_WINDOW = "no window is opened; set render_mode: rgb_array and call render()"
_CAMERAS = "there are no cameras; the observation is the state and the lidar"
_ONE_EGO = "there is one ego car; the env metadrive_multi has many"
_PYTHON = "it takes a Python class, which a config cannot hold; use a wrapper or a policy"
_PROTECTOR = "the AI protector would override the policy's steering and throttle"
_HUMAN = "nobody drives by hand; the policies `scripted` and `expert` drive"
_INTERNAL = "simdeck sets MetaDrive's internals so that a seed always gives the same episode"
_REPLAY = "an episode repeats from its seeds and actions; run.videos and run.dataset record it"
_TERRAIN = "it shapes the 3D terrain, and the ground here is flat"
_START = "the ego starts 5 m into the first road, in the lane that random_spawn_lane_index gives"
_SIZE = "a car's size and mass are those of its vehicle_model"


def _each(reason: str, keys: str) -> dict[str, str]:
    return dict.fromkeys(keys.split(), reason)


REFUSED = {
    "map_config": "of its entries, only type, config, lane_num and lane_width are taken",
    "cost_to_reward": "MetaDrive never reads it; to charge for costs, raise the penalties or give a reward",
    "block_dist_config": "the chances of the blocks are MetaDrive's; choose blocks by letter with map",
    "store_map": "maps are always stored; max_stored_maps says how many",
    "traffic_vehicle_config": "it sets 3D markers and reversing, and traffic here has neither",
    "static_traffic_object": "cones, signs and barriers are always fixed",
    "disable_collision": "cars always collide; to drive on after a crash set crash_vehicle_done: false",
    "action_check": "an action outside the space always raises",
    "truncate_as_terminate": "the time limit truncates an episode and never terminates it",
    "crash_human_done": "a person, who can only be a hazard, counts as a vehicle; set crash_vehicle_done",
    "show_sidewalk": "sidewalks are always there",
    **_each(_PROTECTOR, "use_AI_protector save_level"),
    **_each(_HUMAN, "manual_control controller"),
    **_each(_PYTHON, "agent_policy agent_observation"),
    **_each(
        _ONE_EGO, "is_multi_agent num_agents agent_configs target_vehicle_configs allow_respawn delay_done"
    ),
    **_each(_CAMERAS, "image_observation norm_pixel stack_size sensors image_on_cuda"),
    **_each(_REPLAY, "record_episode replay_episode only_reset_when_replay force_reuse_object_name"),
    **_each(
        _INTERNAL,
        "force_destroy num_buffering_objects cull_lanes_outside_map pstats debug "
        "debug_panda3d debug_physics_world debug_static_world",
    ),
    **_each(_TERRAIN, "drivable_area_extension height_scale use_mesh_terrain full_size_mesh show_crosswalk"),
    **_each(
        _WINDOW,
        "use_render on_screen _render_mode window_size force_render_fps render_pipeline daytime shadow_range "
        "multi_thread_render multi_thread_render_mode preload_models disable_model_compression "
        "use_chase_camera_follow_lane camera_height camera_dist camera_pitch camera_smooth camera_fov "
        "camera_smooth_buffer_size prefer_track_agent top_down_camera_initial_x top_down_camera_initial_y "
        "top_down_camera_initial_z show_coordinates show_fps show_logo show_mouse show_skybox show_terrain "
        "show_interface show_policy_mark show_interface_navi_mark interface_panel",
    ),
}
REFUSED_OF_VEHICLE = {
    "navigation_module": _PYTHON,
    "min_pass_steps": "a car must stay 30 steps at the tollgate",
    "image_source": _CAMERAS,
    "destination": "the map's seed chooses the destination, as it does by default in MetaDrive",
    "no_wheel_friction": "tyres always grip",
    "overtake_stat": "overtaking is not counted",
    **_each(
        _START,
        "spawn_lane_index spawn_longitude spawn_lateral spawn_position_heading spawn_velocity "
        "spawn_velocity_car_frame",
    ),
    **_each(_SIZE, "width length height mass scale top_down_width top_down_length"),
    **_each(
        _WINDOW,
        "show_navi_mark show_dest_mark show_line_to_dest show_line_to_navi_mark show_navigation_arrow "
        "show_lidar show_side_detector show_lane_line_detector use_special_color random_color light",
    ),
}
REFUSED_OF_DETECTOR = _each(
    "MetaDrive takes it for a detector and never uses it", "gaussian_noise dropout_prob"
)

HARMLESS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("store_map", "static_traffic_object", "action_check", "show_sidewalk"), (True,)),
    "crash_human_done": (True,),
    "map_config": ({"exit_length": 50},),
    "norm_pixel": (True,),
    "min_pass_steps": (30,),
    "num_agents": (1,),
    "gaussian_noise": (0,),
    "dropout_prob": (0,),
    **dict.fromkeys(
        (
            *("use_render", "manual_control", "image_observation", "is_multi_agent", "use_AI_protector"),
            "cost_to_reward",
            *("truncate_as_terminate", "disable_collision", "record_episode", "debug", "no_wheel_friction"),
            *("show_fps", "show_logo", "show_interface", "show_skybox", "show_terrain", "show_lidar"),
            *("show_navi_mark", "show_dest_mark", "show_side_detector", "show_lane_line_detector"),
        ),
        (False,),
    ),
}
"""The values with which a refused key only asks for what happens anyway, such as `use_render: false`."""


def messages(reasons: Mapping[str, str]) -> dict[str, str]:
    return {key: f"not an option here: {reason}" for key, reason in reasons.items()}
