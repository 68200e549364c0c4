"""From labelled notes to an evaluated, installable pipeline."""

from .run import Trained, fit, train
from .settings import TrainingOptions

__all__ = ["Trained", "TrainingOptions", "fit", "train"]
