"""The same as `othello evaluate`."""

import sys

from othello_cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
