"""The policy networks and their files."""
