"""Read claims from the forms that people have them in: arrays, text, tables and intervals."""
