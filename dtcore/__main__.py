"""`python -m dtcore`."""

from dtcore.cli import main

if __name__ == "__main__":
    main()
