"""Reads config files into entries, keeping the place of every value."""
