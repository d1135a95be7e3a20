"""Models and results as tables and HTML. Nothing here needs Matplotlib."""
