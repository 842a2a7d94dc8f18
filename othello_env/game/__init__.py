"""The rules on bitboards, and the positions and games built on them."""
