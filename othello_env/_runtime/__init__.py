"""What long jobs need: atomic files, runs that resume, threads, a cluster and cancelling."""
