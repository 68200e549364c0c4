"""ICD coding of discharge summaries with spaCy."""
