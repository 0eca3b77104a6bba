"""The Data workspace and the learning dialogs."""
