"""Project-level use cases, shared by the window, the command line and the API."""
