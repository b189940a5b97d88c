"""`python -m decisionstats.cli` is the `decisionstats` command."""

from decisionstats.cli import main

if __name__ == "__main__":
    main(prog_name="decisionstats")
