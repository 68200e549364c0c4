"""The coder's workbench and the HTTP API. The servers need the `review` extra; the store and export do not."""
