"""A small Bayesian logistic model of whether a belief is true, fitted to earlier batches' labels."""

from dataclasses import dataclass, replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask
from kgeval_spark.estimation.rows import (
    COLUMN_PREFIX,
    FEATURE_UNIT,
    LOG_COST,
    MISSING_PREFIX,
    SIGNAL_PREFIX,
    SUBJECT_SIGNAL,
    ColumnFeature,
    Rows,
    Summary,
)
from kgeval_spark.estimation.screening import prior_variances

# Priors on the logit, as mean and standard deviation. Features count per standard deviation.
BASE = (2.2, 1.3)
PREDICATE_SPREAD = 1.6
SCORE = (4.0, 3.0)  # for a PSL score of 1 against one of 0
FEATURE_SPREAD = 0.2
COST = (-0.2, 0.6)  # what is hard to check was often hard to extract
PREDICATE_SIZE = (0.15, 0.15)  # for its logarithm: rare predicates get less care
SIGNALS = (0.8, 0.5)  # for the mean of the signals, which usually point the right way
SUBJECT_SIGNALS = (0.45, 0.4)  # for their mean over the subject's beliefs, as errors cluster
PREDICATE_SIGNALS = (0.7, 0.7)  # and over the predicate's
AGREEMENT = (0.3, 0.4)  # for how well a belief fits the rules, which is these features together:
AGREES = {"has_support": 1, "has_implies": 1, "has_conflicts": -1}
TAILS = 1.5
PREDICATE_TAILS = 3.0
"""Degrees of freedom of the spreads. With so few, a feature that proves itself soon escapes its prior."""
_NO_VARIANCE = 1e-8
_LEAST_VARIANCE = 1e-4
"""A column's feature with a smaller prior is left out of the fit."""


@dataclass(frozen=True)
class Model:
    """logit = intercepts[predicate] + features @ coefficients + score_coefficient * pull(score)"""

    intercepts: Floats
    coefficients: Floats
    score_coefficient: float
    typical: Floats  # the logit of each predicate's average belief
    doubt: Floats  # the variance of that logit

    def averaged(self) -> "Model":
        """Average over the doubt, which draws each predicate's chances toward one half."""
        typical = self.typical / np.sqrt(1 + np.pi * self.doubt / 8)
        return replace(self, intercepts=self.intercepts + typical - self.typical, typical=typical)


@dataclass(frozen=True)
class _Step:
    """A Newton step for the shared coefficients and the predicates' own, with the posterior around it."""

    shared: Floats
    own: Floats
    covariance: Floats  # of the shared ones
    loading: Floats  # how much of a change in them each own one takes back
    own_variance: Floats  # given the shared ones


@dataclass(frozen=True)
class _Mode:
    shared: Floats
    own: Floats
    variance: Floats  # of the shared ones' priors
    own_prior: float
    step: _Step  # the last


def pull(scores: Floats) -> Floats:
    """From -0.5 to 0.5. A label moves a large cluster little yet says much, so small shifts count up."""
    return np.sign(scores - 0.5) * np.sqrt(np.abs(scores - 0.5) / 2)


class Learner:
    """Holds what depends on the scope alone: the features' centres and scales, and the priors."""

    def __init__(self, summary: Summary) -> None:
        names = summary.feature_names
        sums, squares = summary.feature_sums.astype(float), summary.feature_squares.astype(float)
        self._means = sums / np.maximum(summary.beliefs, 1)[:, None]
        signal = np.array([name.startswith(SIGNAL_PREFIX) for name in names], bool)
        given = signal | np.array(
            [name.startswith((MISSING_PREFIX, SUBJECT_SIGNAL, LOG_COST, COLUMN_PREFIX)) for name in names],
            bool,
        )
        # A fan-out of 3 is odd for one predicate and usual for another. A signal means the same for all.
        self._centres = np.where(given, sums.sum(0) / summary.size, self._means)
        spread = (squares - 2 * self._centres * sums + summary.beliefs[:, None] * self._centres**2).sum(0)
        # The floor keeps a rare feature from looking like a huge one.
        scales = np.maximum(np.sqrt(np.maximum(spread, 0) / summary.size), FEATURE_UNIT / 4)
        agrees = np.array([AGREES.get(name, 0) for name in names])
        mixes = np.column_stack([signal / max(signal.sum(), 1), agrees, np.eye(len(names))])
        self._mixes = mixes / scales[:, None]
        sizes = np.log(np.maximum(summary.beliefs, 1))
        self._of_predicate = np.column_stack(
            [
                sizes - sizes @ summary.beliefs / summary.size,
                (self._means - self._centres) @ self._mixes[:, 0],
            ]
        )
        single = [
            {SUBJECT_SIGNAL: SUBJECT_SIGNALS, LOG_COST: COST}.get(n, (0, FEATURE_SPREAD)) for n in names
        ]
        priors = np.array([BASE, SCORE, PREDICATE_SIZE, PREDICATE_SIGNALS, SIGNALS, AGREEMENT, *single])
        self._prior_mean, self._prior_variance = priors[:, 0], priors[:, 1] ** 2
        columns = {i: one.column for i, name in enumerate(names) if (one := ColumnFeature.named(name))}
        self._screened = len(priors) - len(names) + np.array(list(columns), int)
        self._column_ids = np.unique(list(columns.values()), return_inverse=True)[1]

    def fit(self, rows: Rows, scores: Floats, labels: Floats) -> Model:
        """Fit without the graph's own columns, and then again with those that the labels speak for."""
        x = self._columns(rows.predicate_id, rows.features, scores)
        seen, groups = np.unique(rows.predicate_id, return_inverse=True)
        priors = self._prior_variance.copy()
        priors[self._screened] = 0
        used = priors > 0
        mode = _mode(x.compress(used, 1), groups, labels, self._prior_mean[used], priors[used])
        if len(self._screened):
            priors[self._screened] = self._screen(x, groups, labels, used, mode)
            used = priors > _LEAST_VARIANCE
            mode = _mode(x.compress(used, 1), groups, labels, self._prior_mean[used], priors[used])
        shared, own, own_prior, step = np.zeros(len(used)), mode.own, mode.own_prior, mode.step
        shared[used] = mode.shared

        typical_x = self._columns(np.arange(len(self._means)), self._means, np.full(len(self._means), 0.5))
        typical, doubt = typical_x @ shared, np.full(len(typical_x), own_prior)
        typical[seen] += own
        typical_x = typical_x.compress(used, 1)
        typical_x[seen] -= step.loading
        doubt[seen] = step.own_variance
        doubt += ((typical_x @ step.covariance) * typical_x).sum(1)
        coefficients = self._mixes @ shared[-self._mixes.shape[1] :]
        return Model(typical - self._means @ coefficients, coefficients, float(shared[1]), typical, doubt)

    def _screen(self, x: Floats, groups: Ints, labels: Floats, used: Mask, mode: _Mode) -> Floats:
        """A Newton step that holds the columns' coefficients at 0 shows what the labels say of each."""
        shared, variance = np.zeros(len(used)), np.full(len(used), _NO_VARIANCE)
        shared[used], variance[used] = mode.shared, mode.variance
        chance = 1 / (1 + np.exp(-(x @ shared + mode.own[groups])))
        step = _newton_step(
            x, groups, labels, chance, shared - self._prior_mean, variance, mode.own, mode.own_prior
        )
        precision = 1 / np.diag(step.covariance)[self._screened]
        information = np.maximum(precision - 1 / _NO_VARIANCE, 0)
        return prior_variances(step.shared[self._screened] * precision, information, self._column_ids)

    def _columns(self, predicates: Ints, features: Ints | Floats, scores: Floats) -> Floats:
        mixed = (features - self._centres[predicates]) @ self._mixes
        return np.column_stack([np.ones(len(scores)), pull(scores), self._of_predicate[predicates], mixed])


def _mode(x: Floats, groups: Ints, labels: Floats, prior_mean: Floats, prior_variance: Floats) -> _Mode:
    """Find the posterior mode by Newton's method, and the spreads by MacKay's updates."""
    shared, own = prior_mean.copy(), np.zeros(groups.max(initial=-1) + 1)
    variance, own_prior = prior_variance.copy(), PREDICATE_SPREAD**2
    for _ in range(30):
        chance = 1 / (1 + np.exp(-(x @ shared + own[groups])))
        step = _newton_step(x, groups, labels, chance, shared - prior_mean, variance, own, own_prior)
        change = np.abs(x @ step.shared + step.own[groups]).max(initial=0)
        # Full steps overshoot where the chances saturate.
        length = min(1, 1.5 / max(change, 1e-12))
        shared, own = shared + length * step.shared, own + length * step.own
        if change < 0.02:
            break
        learnt = 1 - np.diag(step.covariance) / variance
        moved = (shared - prior_mean) ** 2
        variance[1:] = ((TAILS * prior_variance + moved) / (TAILS + learnt))[1:]
        own_doubt = step.own_variance + ((step.loading @ step.covariance) * step.loading).sum(1)
        own_prior = (PREDICATE_TAILS * PREDICATE_SPREAD**2 + own @ own) / (
            PREDICATE_TAILS + (1 - own_doubt / own_prior).sum()
        )
    return _Mode(shared, own, variance, own_prior, step)


def _newton_step(
    x: Floats,
    groups: Ints,
    labels: Floats,
    chance: Floats,
    moved: Floats,
    variance: Floats,
    own: Floats,
    own_prior: float,
) -> _Step:
    """The predicates' block of the Hessian is diagonal, so it is eliminated first."""
    curved = x * (chance * (1 - chance))[:, None]
    cells = groups[:, None] * x.shape[1] + np.arange(x.shape[1])
    sums = np.bincount(cells.ravel(), curved.ravel(), len(own) * x.shape[1])
    cross = sums.astype(float).reshape(-1, x.shape[1])
    own_variance = 1 / (cross[:, 0] + 1 / own_prior)
    own_pull = np.bincount(groups, labels - chance, len(own)) - own / own_prior
    pull = x.T @ (labels - chance) - moved / variance
    loading = cross * own_variance[:, None]
    covariance = np.linalg.inv(x.T @ curved + np.diag(1 / variance) - cross.T @ loading)
    shared = covariance @ (pull - loading.T @ own_pull)
    return _Step(shared, own_variance * own_pull - loading @ shared, covariance, loading, own_variance)
