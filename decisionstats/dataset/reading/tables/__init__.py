"""What a table means: the part that each column plays, which rows are decisions, and their games."""
