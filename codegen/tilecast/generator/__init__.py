"""Expands configs into instances, and writes their sources."""
