"""Multiplies entries out into instances, and accounts for the combinations that are illegal."""
