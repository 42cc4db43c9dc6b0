"""From a row of named cells, whatever its format, to an `Example`."""
