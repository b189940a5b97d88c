"""Drawing: tables and arrays in, matplotlib axes out. Results import these modules when asked to plot."""
