"""The observable state of one window, and the jobs that update it."""
