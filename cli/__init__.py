"""The `firstlight` command."""
