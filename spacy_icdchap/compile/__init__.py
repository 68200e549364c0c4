"""Compiles the term, code and rule tables from the public terminologies."""
