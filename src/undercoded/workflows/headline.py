"""A relabelling in plain words, for the terminal and the summary."""

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.severity import SeverityCurve
from undercoded.relabel.mixture import PUMixture
from undercoded.report import wording
from undercoded.report.wording import percent as percent


def with_interval(estimate: Estimate) -> str:
    """A share and its 95% interval.

    Examples
    --------
    >>> with_interval(Estimate(0.25, 0.004, 0.3))
    '25.0% (0.4% to 30.0%)'
    """
    return wording.estimate(estimate._asdict())


def headline(model: PUMixture, curve: SeverityCurve) -> list[str]:
    """The prevalence, never without what it rests on."""
    coded = f"{percent(model.labelled_.mean())} of patients carry the code."
    at_random, steepest = curve.points[0], curve.points[-1]
    if (review := model.review_) is not None:
        true_codes = review.positive_predictive_value
        return [
            coded,
            f"By chart review, the prevalence is {with_interval(review.prevalence)}, and "
            f"{with_interval(review.hidden_share)} of those without a code have the disease. "
            "This holds whether or not cases are coded at random.",
            f"The code finds {with_interval(review.sensitivity)} of cases. "
            + (
                f"Of the codes, {with_interval(true_codes)} are true."
                if true_codes
                else "No coded patient's chart was answered, so every code is taken as true."
            ),
            f"Without the review, the prevalence would read {with_interval(at_random.prevalence)}.",
        ]
    span = f"between {percent(curve.low)} and {percent(curve.high)}"
    if model.verdict_.status == "not_identified":
        return [
            coded,
            "These data cannot tell how many cases are hidden, so nobody is relabelled. The fit "
            f"leaves the prevalence {span}, and even that is not to be relied on.",
            "A chart review can measure it.",
        ]
    severity = "severity" if curve.severity is None else f"{curve.sicker} {curve.severity}"
    return [
        coded,
        f"If cases are coded at random, the prevalence is {with_interval(at_random.prevalence)}: "
        f"{with_interval(at_random.hidden_share)} of those without a code have the disease.",
        f"But sicker cases are usually coded more often. For odds ratios from 1 to "
        f"{steepest.odds_ratio:g} for each standard deviation of {severity}, the prevalence lies "
        f"{span}. Only a chart review can tell where.",
    ]
