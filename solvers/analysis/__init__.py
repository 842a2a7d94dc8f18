"""The value of a position at any stage: solved if it is late, and estimated otherwise."""
