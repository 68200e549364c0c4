"""The named corpora, a module each. A source that is missing stops with a message; none stands in for another."""
