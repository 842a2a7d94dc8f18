"""One file for each kind of player."""
