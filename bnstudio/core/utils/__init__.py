"""Utilities that do not depend on the model: tasks, threads, JIT kernels, file I/O and text."""
