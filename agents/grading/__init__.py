"""Measuring agents against perfect play."""
