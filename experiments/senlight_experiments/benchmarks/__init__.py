"""`senlight bench`: each cost as a ratio to a baseline measured in the same run."""
