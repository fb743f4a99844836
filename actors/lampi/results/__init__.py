"""What a run concludes about a frame, and the file that lists those results."""
