"""The part of tilecast.h that explains a choice and loads tuning tables, in ctypes."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char, c_char_p, c_double, c_int, c_int32, c_size_t, c_void_p

from tilecast.binding.c_api import Problem, Sized


class Device(Sized):
    _fields_ = (("target", c_char_p), ("compute_units", c_int32), ("reserved", c_int32))


class Candidate(Sized):
    _fields_ = (
        ("instance", c_char_p),
        ("refusal", c_char_p),
        ("split_k", c_int32),
        ("schedule", c_int32),
        ("workspace_bytes", c_size_t),
        ("estimate_us", c_double),
        ("transposes", c_int32),
        ("chosen", c_int32),
    )


class Explanation(Sized):
    _fields_ = (
        ("target", c_char_p),
        ("compute_units", c_int32),
        ("status", c_int32),
        ("candidate_count", c_size_t),
        ("instance", c_char_p),
        ("split_k", c_int32),
        ("schedule", c_int32),
        ("workspace_bytes", c_size_t),
        ("estimate_us", c_double),
        *((number, c_int32) for number in ("basis", "row_line", "row_m", "row_compute_units")),
        ("row_us", c_double),
        ("reason", c_char * 512),
    )


def declare(api: ctypes.CDLL, path: str) -> None:
    """Apart from c_api's, so that a library without these still multiplies."""
    if not hasattr(api, "tilecast_explain"):
        raise ValueError(f"{path} lacks tilecast_explain: an older tilecast built it, so build it again")
    problem, device, answer, rows = map(POINTER, (Problem, Device, Explanation, Candidate))
    for function, result, arguments in (
        (api.tilecast_get_device, c_int, (device,)),
        (api.tilecast_explain, c_int, (problem, device, answer, rows, c_size_t)),
        (api.tilecast_load_tuning, c_int, (c_char_p,)),
    ):
        function.restype, function.argtypes = result, (c_void_p, *arguments)
