"""Writing: whole files or none, predictions in each format, and jobs that resume."""
