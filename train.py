"""The same as `othello train`."""

import sys

from othello_cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
