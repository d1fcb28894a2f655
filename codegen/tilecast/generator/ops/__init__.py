"""The operations, a package each."""
