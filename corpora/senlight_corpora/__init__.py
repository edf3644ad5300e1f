"""Public data sets, our own examples and users' files, as typed rows."""
