"""`python -m act_dataset.cli` runs `act-data`."""

import sys

from act_dataset.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
