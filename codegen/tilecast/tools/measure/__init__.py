"""Verifies and times a library's launches in a worker process, for `tune` and `compare`."""
