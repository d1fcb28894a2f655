"""Reads lists of shapes, as users have them, into problems."""
