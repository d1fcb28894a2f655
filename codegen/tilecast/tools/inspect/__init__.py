"""`tilecast inspect`: what a built library's machine code says about its instances."""
