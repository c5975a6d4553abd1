"""From the files and dicts that users write to validated cells."""
