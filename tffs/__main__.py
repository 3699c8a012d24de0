"""`python -m tffs`."""

from tffs.cli import main

if __name__ == "__main__":
    main()
