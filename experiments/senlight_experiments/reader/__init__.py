"""`senlight eval reader`."""
