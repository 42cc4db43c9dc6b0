"""Max and Log inference on NVIDIA GPUs, in one Triton kernel with a program for each tree."""
