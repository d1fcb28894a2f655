"""`tilecast compare`: a library's times beside those of PyTorch's GEMM."""
