"""Scores a pipeline, or any ranked codes, against labelled notes, and writes the report."""

from .prediction import Prediction
from .report import summary, write_report
from .scoring import evaluate, score

__all__ = ["Prediction", "evaluate", "score", "summary", "write_report"]
