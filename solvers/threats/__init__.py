"""Threat search: lambda search over a small game protocol, for Othello and Phutball."""
