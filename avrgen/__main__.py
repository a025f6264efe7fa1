"""`python -m avrgen`."""

from avrgen.cli import main

if __name__ == "__main__":
    main()
