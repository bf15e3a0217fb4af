"""Status text and the HTML page."""
