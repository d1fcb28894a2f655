"""Whole models of transformers, which is imported only once one is given."""
