"""Lets ``python -m sklattn`` run the command line."""

from sklattn._cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
