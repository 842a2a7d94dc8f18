"""Players in other processes: GTP and NBoard, as client and as server."""
