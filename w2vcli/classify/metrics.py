"""Precision, recall and F1, for labels and for entities alike."""


def precision_recall_f1(right: int, predicted: int, true: int) -> tuple[float, float, float]:
    """From the counts of right answers, of all answers and of true ones. 0 / 0 is 0."""
    return right / max(predicted, 1), right / max(true, 1), 2 * right / max(predicted + true, 1)


def f1(right: int, predicted: int, true: int) -> float:
    return precision_recall_f1(right, predicted, true)[2]
