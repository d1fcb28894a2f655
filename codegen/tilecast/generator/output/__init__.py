"""Turns instances into files and reports."""
