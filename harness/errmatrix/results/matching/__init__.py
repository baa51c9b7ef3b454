"""Finding recorded messages in a text, and ranking their cases for `explain`, `diagnose` and the page."""
