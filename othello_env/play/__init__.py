"""Playing games: the player protocol, many games in step, and one game in progress."""
