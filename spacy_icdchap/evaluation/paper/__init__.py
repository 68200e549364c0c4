"""Rebuilds the paper's tables on any corpus, each figure as published and our way."""
