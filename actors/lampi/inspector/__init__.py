"""`lampi inspect`: a Textual application over a trace."""
