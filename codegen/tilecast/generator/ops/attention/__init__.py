"""The forward pass of attention: its keys, defaults and rules."""
