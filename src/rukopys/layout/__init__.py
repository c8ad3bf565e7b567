"""From transcribed lines to regions: tables and reading order."""
