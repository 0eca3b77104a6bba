"""The menus, and the commands that they run."""
