"""`tilecast draw`: a picture of one instance, from its block tile to its lanes and banks."""
