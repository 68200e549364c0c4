"""The spaCy components: they turn Docs into model input, and model output into annotations."""
