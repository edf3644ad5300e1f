"""The HTTP server behind `senlight serve`."""
