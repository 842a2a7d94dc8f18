"""The browser board.

The page holds the game, in its address, and sends it with each request. The server keeps none, so
tabs cannot disturb each other, and a restart loses nothing.
"""
