"""From files to cells: one module for each kind of file, and `folders` for several files."""
