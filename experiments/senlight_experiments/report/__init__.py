"""The HTML report and the rating sheet."""
