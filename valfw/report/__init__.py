"""Outcomes to summaries, JSON, HTML and Markdown."""
