import numpy as np
import pytest
from helpers import one_round, to_the_end
from oracles import audited, engine_of

import kgeval_spark as kg
from kgeval_spark.audit.loop import STRATEGIES, Loop
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.settings import Settings


def files_of(store):
    return {path: path.stat().st_mtime_ns for path in store.rglob("*")}


@pytest.mark.parametrize(
    "options",
    [*({"strategy": name} for name in STRATEGIES), {"objective": "predicates"}],
    ids=[*STRATEGIES, "predicates"],
)
def test_one_repeat_is_the_real_audit_and_writes_nothing(store, inputs, graph, truth, options):
    options = {**options, "seed": 7, "size": 30, "max_labels": 80}
    before = files_of(store)
    found = kg.simulate(store, inputs.labels, 1, **options)
    assert files_of(store) == before
    _, status = to_the_end(store, truth, **options)
    assert found.truth == np.mean(list(truth.values()))
    assert (found.labels, found.hours, found.inferred) == (status.labels, status.hours, status.inferred)
    assert found.bias == pytest.approx(status.accuracy - found.truth)
    assert found.coverage == (None if status.low is None else status.low <= found.truth <= status.high)
    errors = [
        (status.accuracy if p.accuracy is None else p.accuracy)
        - np.mean([true for triple, true in graph.truth.items() if triple[1] == p.predicate])
        for p in status.predicates
    ]
    assert found.predicate_mae == pytest.approx(np.abs(errors).mean())


def test_figures_are_means_over_consecutive_seeds(store, inputs):
    each = [kg.simulate(store, inputs.labels, 1, seed=seed) for seed in (3, 4, 5)]
    errors = np.array([one.bias for one in each])
    found = kg.simulate(store, inputs.labels, 3, seed=3)
    assert len(set(errors)) == 3
    assert (found.bias, found.mae, found.rmse) == pytest.approx(
        (errors.mean(), np.abs(errors).mean(), np.sqrt(np.mean(errors**2)))
    )
    assert found.labels == pytest.approx(np.mean([one.labels for one in each]))
    assert found.labels_p90 == max(one.labels for one in each)


def test_an_audit_lends_its_options_and_scope_but_not_its_answers(store, inputs, truth):
    options = {"where": {"predicate": "bornIn"}, "margin": 0.1, "size": 12}
    fresh = kg.simulate(store, inputs.labels, 2, **options)
    one_round(store, truth, **options)
    assert kg.simulate(store, inputs.labels, 2) == fresh
    assert kg.simulate(store, inputs.labels, 2, strategy="random").strategy == "random"


@pytest.mark.parametrize(
    ("options", "message"), [({"repeats": 0}, "--repeats"), ({"engine": "spark"}, "this process")]
)
def test_what_cannot_be_simulated_is_refused(store, inputs, options, message):
    with pytest.raises(kg.KgevalError, match=message):
        kg.simulate(store, inputs.labels, **options)


def test_a_batch_comes_with_a_forecast(store):
    before = kg.status(store)
    tight = kg.next_batch(store, margin=0.025)
    assert tight.labels_needed > 2 * before.labels_needed > 200
    assert tight.hours_needed == kg.status(store).hours_needed > before.hours_needed


@pytest.mark.parametrize("cost", ["entity", "flat"])
def test_the_forecast_is_right_on_average(cost):
    truth = np.random.default_rng(0).random(4000) < 0.75
    engine, forecasts, outcomes = engine_of([i // 3 for i in range(4000)]), [], []
    for seed in range(20):
        observed, settings = Observations(), Settings(cost=cost, size=20, seed=seed)
        audited(Loop(engine, settings.model_copy(update={"max_labels": 80}), {}), observed, truth)
        loop = Loop(engine, settings, {})
        forecasts.append(loop.forecast(observed, loop.assess(observed))[0])
        audited(loop, observed, truth)
        outcomes.append(len(observed.asked) - 80)
    assert np.mean(forecasts) == pytest.approx(np.mean(outcomes), rel=0.15)
