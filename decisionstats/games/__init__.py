"""Web games that collect decisions. They need the `games` extra."""
