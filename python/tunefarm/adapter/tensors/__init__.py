"""Runs Triton kernels and PyTorch callables on a worker. docs/architecture.md lists its roles and requests.

This folder travels with each problem, so a worker needs only PyTorch and Triton.
"""
