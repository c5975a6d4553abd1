"""Results as tables of text, for a terminal, LaTeX and the report."""
