"""Opening books, and the run that makes the opening table of 6x6."""
