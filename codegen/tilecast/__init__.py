"""tilecast: GEMM kernels from a config file. Importing this package loads none of the generator."""

__version__ = "0.1.0"
