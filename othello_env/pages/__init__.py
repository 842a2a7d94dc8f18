"""What every HTML page shares: one board component, and the way it is put into a page."""
