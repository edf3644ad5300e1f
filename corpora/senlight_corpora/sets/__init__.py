"""Public sets as examples, each with the labels that it can vouch for."""
