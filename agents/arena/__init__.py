"""Tournaments, ratings and reports."""
