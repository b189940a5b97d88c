"""Finding the players' parameters and their population, under each kind of pooling."""
