"""The generator's commands. The others are in tools/, and cli.py lists them all."""
