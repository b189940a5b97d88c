"""C4.5 trees."""
