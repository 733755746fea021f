"""Views of result records: the terminal, HTML, Markdown and JSON."""
