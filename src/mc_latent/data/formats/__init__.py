"""File formats: from bytes to rows of named cells."""
