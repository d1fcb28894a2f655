"""What several layers share: errors, files, limits and layers' names. It needs no NumPy."""
