"""Bounds on input, far above real use, so that a mistake is refused quickly instead of exhausting memory."""

FILE_BYTES = 4 * 1024 * 1024  # of a run's files together
TABLE_BYTES = 256 * 1024 * 1024  # of a tuning table, as in the library
NESTING = 32
NODES = 160_000  # keys, values, lists and mappings in a run's files, with their aliases expanded
TEXT_LENGTH = 1024  # of one key or value
NUMBER = 4096  # any extent or count
COMBINATIONS = 2_000_000  # in one run, legal or not
ERRORS = 100  # reported by one run
ERRORS_WITH_REPEATS = 2000
WARNINGS = 1000
LIBRARY_NAME_LENGTH = 64
FUNCTOR_NAME_LENGTH = 100  # it becomes part of file names
FUNCTOR_HEADERS = 256  # that are copied for one functor
