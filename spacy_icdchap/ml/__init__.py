"""The thinc layers of the code models."""
