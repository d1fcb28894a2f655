"""The variants of a pipeline's K loop and of the way out to C."""

# The first two are enumerators in pipeline/memory.hpp, and the third is pipeline/pingpong.hpp.
INTRAWAVE, INTERWAVE, PINGPONG = SCHEDULERS = ("intrawave", "interwave", "pingpong")
STAGED, DIRECT = EPILOGUES = ("staged", "direct")
