"""Tournaments, ratings and reports, and measures against perfect play."""
