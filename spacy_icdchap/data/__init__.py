"""Readers of notes and labels, corpora, and writers of results."""
