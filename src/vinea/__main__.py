"""`python -m vinea`."""

import sys

from vinea._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
