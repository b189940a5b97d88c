"""Arrays in, arrays out: nothing here knows of labels, tables or plots."""
