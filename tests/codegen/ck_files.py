"""Small configs in each of Composable Kernel's dialects."""

import copy
import json
from pathlib import Path


def enumerated(**lists):
    return {key: {"values": values} for key, values in lists.items()}


# The tile engine's: each value is {"values": [...]} or a range.
ENGINE = {
    "tile_config": {
        "tile_m": {"min": 32, "max": 128, "step": 32, "exclude": [96]},
        **enumerated(tile_n=[64], tile_k=[32], warp_m=[2], warp_n=[1], warp_k=[1]),
        **enumerated(warp_tile_m=[4, 32], warp_tile_n=[32], warp_tile_k=[16]),
    },
    "trait_config": enumerated(
        pipeline=["compv3"],
        scheduler=["intrawave"],
        epilogue=["cshuffle"],
        pad_m=[False],
        pad_n=[True],
        pad_k=[False, True],
        persistent=[False, True],
    ),
}

# The dispatcher's: bare lists.
DISPATCHER = {
    "tile_config": {
        "tile_m": [128, 64],
        "tile_n": [32, 64, 96, 128, 160],
        "tile_k": [64, 512],
        "warp_m": [2, 3],
        "warp_n": [1, 2],
        "warp_k": [1],
        "warp_tile_m": [16, 32],
        "warp_tile_n": [16, 32],
        "warp_tile_k": [8, 32],
    },
    "trait_config": {
        "pipeline": ["mem", "compv4", "comp_async", "preshufflev2"],
        "scheduler": ["default", "interwave"],
        "epilogue": ["default", "cshuffle"],
    },
}

# The older engine's, which names the types and the layout.
LEGACY = {
    "problem": enumerated(
        layout_a=["r", "c"],
        layout_b=["c"],
        layout_c=["r"],
        datatype_a=["fp8", "fp16"],
        datatype_b=["fp8", "fp16"],
        datatype_c=["fp16"],
    ),
    **ENGINE,
}


def write(config, path="ck.json", **changes):
    """A change such as trait_config__pipeline=... sets that key, and None removes it."""
    config = copy.deepcopy(config)
    for name, value in changes.items():
        *section, key = name.split("__")
        mapping = config[section[0]] if section else config
        mapping[key] = value
        if value is None:
            del mapping[key]
    Path(path).write_text(json.dumps(config, indent=2))
    return path
