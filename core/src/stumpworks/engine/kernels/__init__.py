"""The compiled code. Kernels allocate nothing: the caller passes every array."""
