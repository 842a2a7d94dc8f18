"""The `othello` command."""
