"""The caller's side of tuning with PyTorch's tensors. `adapter.tensors` is the workers' side."""
