"""Running long jobs: stopping, progress, executors, the cluster, and folders that resume."""
