import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiosearch.evolution.additive import CentroidLoss
from audiosearch.evolution.discrimination import by_class, discrimination_measure, measure_each
from audiosearch.evolution.projection import class_plane
from audiosearch.evolution.space import retrieval_precision
from tests.evolution import reference

SEEDS = st.integers(0, 2**31)


def unequal_classes(random, features):
    classes = random.permutation(np.repeat(np.arange(5), random.integers(2, 30, 5)))
    return np.tanh(
        random.normal(size=(5, features))[classes] + random.normal(size=(len(classes), features))
    ), classes


def test_the_measure_of_a_case_worked_by_hand():
    # Centroids 3 and 10; the sample at 8 is misplaced; mean distances 10/3 and 1.
    samples, classes = np.array([[0.0], [9], [1], [8], [11]]), np.array([0, 1, 0, 0, 1])
    assert discrimination_measure(samples, classes) == pytest.approx(1 + (10 / 3 + 1) / 2 / 7)


@given(SEEDS, st.integers(2, 11))
def test_the_measure_equals_equation_4(seed, features):
    samples, classes = unequal_classes(np.random.default_rng(seed), features)
    expected = reference.discrimination_measure(samples, classes)
    assert discrimination_measure(samples, classes) == pytest.approx(expected, rel=1e-4)


def test_collapsing_every_sample_into_one_point_is_the_worst_result():
    assert discrimination_measure(np.zeros((40, 3)), np.arange(40) % 2) > 1e6


def test_an_elements_own_fitness_is_its_variance_within_classes():
    classes = np.arange(200) % 2
    noise = np.random.default_rng(0).normal(size=200)
    rows, offsets = by_class(np.column_stack([classes, noise, np.ones(200)]), classes)
    assert measure_each(rows, np.array([3]), offsets)[1] == pytest.approx([0, 1, 1], abs=0.03)


@given(SEEDS)
def test_the_loss_leaves_each_sample_out_of_its_centroid(seed):
    samples, classes = unequal_classes(np.random.default_rng(seed), 6)
    losses = np.empty(len(samples))
    for n, sample in enumerate(samples):
        others = np.arange(len(samples)) != n
        logits = np.array(
            [-0.1 * ((sample - samples[others & (classes == c)].mean(0)) ** 2).sum() for c in range(5)]
        )
        losses[n] = np.log(np.exp(logits).sum()) - logits[classes[n]]
    rows, offsets = by_class(samples, classes)
    loss = CentroidLoss(offsets, 0.1)
    assert loss(loss.logits(rows)) == pytest.approx(
        np.mean([losses[classes == c].mean() for c in range(5)]), rel=1e-4
    )


@given(SEEDS)
def test_trying_one_feature_gives_the_loss_of_the_whole(seed):
    samples, classes = unequal_classes(np.random.default_rng(seed), 12)
    rows, offsets = by_class(np.sign(samples), classes)
    loss = CentroidLoss(offsets, 0.1)
    whole = [loss(loss.logits(rows[[*range(8), extra]])) for extra in range(8, 12)]
    assert loss.with_each(loss.logits(rows[:8]), rows[8:]) == pytest.approx(whole, abs=1e-4)


def test_a_query_does_not_retrieve_itself():
    features, classes, rows = np.array([[0.0], [3], [1], [10]]), np.array([0, 0, 1, 1]), np.arange(4)
    assert retrieval_precision(features, classes, rows, rows) == pytest.approx(
        (1 / 2 + 1 / 2 + 1 / 3 + 1 / 2) / 4
    )


@pytest.mark.parametrize("count", [2, 3, 10])
def test_the_picture_keeps_every_pair_of_separate_classes_apart(count):
    labels = np.arange(200) % count
    points = class_plane(np.eye(12)[labels] + 0.02 * np.random.default_rng(0).normal(size=(200, 12)), labels)
    rows = np.arange(200)
    assert retrieval_precision(points, labels, rows, rows) > 0.99
    assert points.std(axis=0).min() > 0.01
