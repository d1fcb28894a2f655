"""Calls a built library from Python, through its C API. It imports nothing of the generator."""
