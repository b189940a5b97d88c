"""Two web games that collect decisions. They need the `games` extra."""
