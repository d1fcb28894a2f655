"""The variants of a pipeline's K loop and of the way out to C."""

INTRAWAVE, INTERWAVE = SCHEDULERS = ("intrawave", "interwave")  # enumerators in pipeline/memory.hpp
STAGED, DIRECT = EPILOGUES = ("staged", "direct")
