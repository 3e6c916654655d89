"""The pictures of the test, with their captions."""

from stumpworks.toolkit import format_value
from stumpworks_workbench.modelling.curves import Cutoffs, bin_probabilities, count_confusion
from stumpworks_workbench.modelling.evaluation import Answers, Evaluation
from stumpworks_workbench.pages.templates import Picture
from stumpworks_workbench.pictures import performance
from stumpworks_workbench.pictures.style import to_svg

_MOST_TARGETS = 4


def draw_test(test: Evaluation, cutoffs: Cutoffs | None) -> list[Picture]:
    """Draw what the rows allow. ``cutoffs`` is None unless they rank a positive class."""
    answers, pictures = test.answers, []
    if answers.probability is None:
        return _draw_numbers(answers)
    label = (
        "the predicted class" if test.positive is None else f"class {format_value(test.positive)}"
    )
    if cutoffs:
        roc = f"AUC {test.worded_scores()['AUC']}. The dashed line is chance."
        lift = f"How many times as common {label} is among the flagged rows as among all."
        pictures += [
            Picture("ROC curve", roc, to_svg(performance.roc_figure(cutoffs.thinned()))),
            Picture("Lift", lift, to_svg(performance.lift_figure(cutoffs))),
        ]
    calibration = performance.calibration_figure(bin_probabilities(answers, test.positive))
    honest = f"The probability of {label}, with 95% bounds. On the dashed line it is right."
    labels, counts = count_confusion(answers, performance.MOST_CLASSES)
    counted = "Test rows, shaded by their share of the actual class."
    if counts.sum() < test.n_rows:
        counted += f" These are the {len(labels)} commonest classes."
    return [
        *pictures,
        Picture("Calibration", honest, to_svg(calibration)),
        Picture("Confusion", counted, to_svg(performance.confusion_figure(labels, counts))),
    ]


def _draw_numbers(answers: Answers) -> list[Picture]:
    n_rows, pictures = len(answers.y), []
    actual, predicted = (each.reshape(n_rows, -1).T for each in (answers.y, answers.predicted))
    shown = f"{min(n_rows, performance.MOST_POINTS):,} of the {n_rows:,} test rows."
    for k, (y, guess) in enumerate(zip(actual[:_MOST_TARGETS], predicted, strict=False), 1):
        of = f", target {k} of {len(actual)}" if len(actual) > 1 else ""
        for title, caption, are_errors in (
            ("Predicted against actual", f"{shown} On the dashed line they agree.", False),
            ("Residuals", "Above the dashed line, the prediction is too low.", True),
        ):
            figure = performance.scatter_figure(guess, y - guess if are_errors else y, are_errors)
            pictures.append(Picture(title + of, caption, to_svg(figure)))
    return pictures
