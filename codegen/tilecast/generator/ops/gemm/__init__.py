"""GEMM: its keys, its rules and defaults, and its instances' names."""
