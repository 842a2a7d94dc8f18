"""Readers and writers of Othello files."""
