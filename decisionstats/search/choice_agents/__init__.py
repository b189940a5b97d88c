"""Choice models as players: who they are, and how they play."""
