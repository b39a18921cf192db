import sys

from l2r_planner.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
