"""What the commands show: text, JSON, Markdown, HTML and graphs."""
