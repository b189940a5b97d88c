"""From files to cells: one module for each kind of file, and `joining` for several files."""
