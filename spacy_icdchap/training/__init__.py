"""From labelled notes to an evaluated, installable pipeline."""
