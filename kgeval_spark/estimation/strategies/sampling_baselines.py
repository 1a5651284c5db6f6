"""Probability samples that use nothing known about the beliefs, for comparison."""

from collections import defaultdict
from random import Random

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate
from kgeval_spark.estimation.design.frame import Frame, Unit, take_units
from kgeval_spark.estimation.estimators.des_raj import estimate
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.rows import SLICE, Rows, place_keys
from kgeval_spark.estimation.strategies.sampled import Sampled


class SimpleRandom(Sampled):
    """The sample mean, with the textbook Wilson interval."""

    infers, textbook = False, True

    def draw(self, observed: Observations, size: int) -> list[Draw]:
        population = self.engine.summary.size
        unknown = population - len(observed.known())
        units = [
            Unit(rows, np.full(len(rows), 0.5), len(rows), len(rows)) for rows in self.units(observed, size)
        ]
        frame = Frame(
            batch=observed.batches + 1,
            room=size,
            start=observed.drawn,
            size=size,
            population=population,
            total_weight=unknown,
            predicted_rest=unknown / 2,
            typical_unit=self.typical_unit(),
        )
        return self.reused(observed) + take_units(units, frame)

    def units(self, observed: Observations, size: int) -> list[Rows]:
        rows = self.engine.first("random", self.salt(observed, "keys"), observed.known(), size)
        return [rows.take(slice(i, i + 1)) for i in range(size)]

    def typical_unit(self) -> float:
        return 1

    def predicted(self, observed: Observations) -> Floats:
        labels, sample = observed.labels(), self.own_sample(observed)
        rows = self.engine.rows(np.array([node for node in sample if node in labels], np.int64))
        weights, answers = (
            np.array([(sample[n].weight, labels[n]) for n in rows.node.tolist()]).reshape(-1, 2).T
        )
        total, true = self.by_predicate(rows, weights), self.by_predicate(rows, weights * answers)
        overall = estimate(observed, self.engine.summary.size, self.settings.confidence).accuracy
        otherwise = np.full(len(total), np.nan if overall is None else overall)
        return np.divide(true, total, out=otherwise, where=total > 0)

    def inferred_counts(self, observed: Observations) -> Ints:
        return np.zeros(len(self.engine.summary.beliefs), np.int64)


class TwoStageClusters(SimpleRandom):
    """Gao et al. (2019): a subject with a chance in proportion to its size, then a few of its beliefs.

    A subject may come again, but a belief may not, so sizes count the beliefs that are still unknown.
    """

    textbook = False

    def units(self, observed: Observations, size: int) -> list[Rows]:
        known, salt = self.engine.rows(observed.known()), self.salt(observed, "keys")
        taken = defaultdict(set)
        for subject, rank in zip(known.subject_key.tolist(), known.subject_rank.tolist(), strict=True):
            taken[subject].add(rank)
        # The subject of a random belief is a subject drawn by size.
        starters = self.engine.first("random", salt, observed.known(), size * SLICE)
        random, units, room = Random(salt), [], size
        columns = (starters.subject_key, starters.subject_rank, starters.subject_size)
        for subject, rank, beliefs in zip(*(column.tolist() for column in columns), strict=True):
            if room > 0 and rank not in taken[subject]:
                ranks, wanted = [rank], min(SLICE, beliefs - len(taken[subject]))
                while len(ranks) < wanted:
                    if (mate := random.randrange(beliefs)) not in taken[subject] and mate not in ranks:
                        ranks.append(mate)
                taken[subject].update(ranks)
                units.append(place_keys(np.full(wanted, subject), np.array(ranks)))
                # A unit may be cut short to leave room for another, so count each as one belief.
                room -= 1
        rows = self.engine.at_places(np.concatenate(units))
        rows = rows.take(np.argsort(rows.place))
        places = rows.place
        return [rows.take(locate(places, unit)[0]) for unit in units]

    def typical_unit(self) -> float:
        return self.engine.summary.size / self.engine.summary.slices
