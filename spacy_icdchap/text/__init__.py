"""Reads batches of notes into arrays: tokens, sections, assertion and mentions. Knows nothing of spaCy."""
