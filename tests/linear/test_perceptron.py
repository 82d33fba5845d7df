import numpy as np
import pytest
import scipy.sparse
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from induce import InputError, Perceptron, load, save

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
each_variant = pytest.mark.parametrize("variant", ["plain", "averaged", "pocket"])


def noisy(classes=3, rows=300):
    return make_classification(
        rows, 8, n_informative=5, n_classes=classes, flip_y=0.1, random_state=0
    )


def weights_of(model):
    return np.column_stack([model.coef_, model.intercept_])


def test_passes_without_improvement_are_not_convergence():
    X, y = np.arange(1, 11)[:, None], np.arange(1, 11) >= 6
    model = Perceptron().fit(X, y)
    assert (model.score(X, y), model.evidence_.converged) == (1, True)
    assert model.evidence_.mistakes <= model.evidence_.mistake_bound


def test_xor_stops_at_the_limit_and_says_so():
    with pytest.warns(ConvergenceWarning, match="not converged after 1,000 passes"):
        model = Perceptron().fit(*XOR)
    assert (model.n_iter_, model.t_, model.evidence_.mistake_bound) == (1000, 4001, None)
    assert model.evidence_.margin <= 0


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"eta0": 0.3},
        {"fit_intercept": False},
        {"penalty": "l2", "alpha": 0.01},
        {"class_weight": {0: 3, 1: 0.5}},
        {"class_weight": "balanced"},
        {"tol": 1e-3, "max_iter": 1000},
        {"tol": 0.05, "n_iter_no_change": 2, "max_iter": 1000},
    ],
    ids=str,
)
def test_the_settings_mean_what_they_do_in_scikit_learn(settings, classes):
    X, y = noisy(classes)
    settings = {"shuffle": False, "tol": None, "max_iter": 7} | settings
    ours, theirs = Perceptron(**settings).fit(X, y), linear_model.Perceptron(**settings).fit(X, y)
    np.testing.assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-8, strict=True)
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)
    assert set(theirs.get_params()) < set(ours.get_params())


def test_a_strong_l1_penalty_leaves_exact_zeros():
    X, y = make_classification(500, 40, n_informative=2, n_redundant=0, flip_y=0, random_state=0)
    model = Perceptron(penalty="l1", alpha=0.05, max_iter=20).fit(X, y)
    assert np.count_nonzero(model.coef_) < 20


def test_the_seed_decides_the_order():
    def fit(seed):
        return Perceptron(random_state=seed, max_iter=3).fit(*noisy()).coef_.tobytes()

    assert fit(1) == fit(1) != fit(2)
    assert fit(np.random.RandomState(1)) == fit(np.random.RandomState(1))


@pytest.mark.parametrize("variant", ["averaged", "pocket"])
def test_the_variants_withstand_noise(variant):
    X, y = noisy(2, 2000)

    def accuracy(variant):
        models = (Perceptron(variant=variant, max_iter=20, random_state=s) for s in range(5))
        return np.mean([model.fit(X, y).score(X, y) for model in models])

    assert accuracy(variant) > accuracy("plain") + 0.03


def test_early_stopping_learns_nothing_from_the_rows_held_out():
    X, y = np.eye(100), np.arange(100) % 2
    model = Perceptron(early_stopping=True, validation_fraction=0.2, fit_intercept=False).fit(X, y)
    assert np.bincount(y[model.coef_[0] == 0]).tolist() == [10, 10]
    stalled = Perceptron(early_stopping=True).fit(*noisy()).evidence_
    assert (stalled.stalled, stalled.converged, stalled.passes < 50) == (True, False, True)


@pytest.mark.parametrize(
    "settings",
    [{"shuffle": False}, {"early_stopping": True}, {"variant": "pocket"}, {"variant": "averaged"}],
    ids=str,
)
def test_a_weight_means_repetition(settings):
    X, y = noisy()
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = Perceptron(**settings, class_weight="balanced", max_iter=20)
    weighted = weights_of(model.fit(X, y, sample_weight=weights))
    repeated = weights_of(model.fit(X.repeat(weights, axis=0), y.repeat(weights)))
    np.testing.assert_array_equal(weighted, repeated)


@pytest.mark.parametrize("weight", [0.25, 1e12])
def test_weights_that_are_not_counts_scale_the_steps(weight):
    model = Perceptron().fit([[-1], [1]], [0, 1], sample_weight=weight)
    assert model.score([[-1], [1]], [0, 1]) == 1
    assert model.coef_.item() == pytest.approx(2 * min(weight, weight / 2**15 if weight > 1 else 1))


@pytest.mark.parametrize("variant", ["plain", "averaged"])
@pytest.mark.parametrize("classes", [2, 3])
def test_batches_add_up_to_a_pass_across_a_save(variant, classes, tmp_path):
    X, y = noisy(classes)
    model = Perceptron(shuffle=False, variant=variant)
    for batch in np.split(np.arange(len(y)), [1, 100]):
        model.partial_fit(scipy.sparse.csr_array(X[batch]), y[batch], classes=np.unique(y))
        save(model, tmp_path / "model")
        model = load(tmp_path / "model")
    whole = Perceptron(shuffle=False, variant=variant, max_iter=1).fit(X, y)
    np.testing.assert_allclose(weights_of(model), weights_of(whole), atol=1e-9)
    assert model.t_ == whole.t_


def test_a_batch_never_makes_the_pocket_worse_on_it():
    X, y = noisy(2)
    model = Perceptron(variant="pocket")
    accuracies = [model.partial_fit(X, y, [0, 1]).score(X, y) for _ in range(10)]
    assert accuracies == sorted(accuracies)


def test_partial_fit_refuses_what_it_cannot_do():
    with pytest.raises(InputError, match="needs classes"):
        Perceptron().partial_fit(*XOR)
    with pytest.raises(InputError, match="balanced"):
        Perceptron(class_weight="balanced").partial_fit(*XOR, [0, 1])
    model = Perceptron().partial_fit(*XOR, [0, 1])
    with pytest.raises(InputError, match="y has '2'"):
        model.partial_fit([[0, 0]], [2])
    with pytest.raises(InputError, match="as before"):
        model.partial_fit(*XOR, [0, 1, 2])


def test_a_fit_goes_on_from_given_weights_or_from_the_last():
    X, y = noisy()
    first, whole = (Perceptron(shuffle=False, max_iter=n).fit(X, y) for n in (2, 4))
    given = Perceptron(shuffle=False, max_iter=2).fit(X, y, first.coef_, first.intercept_)
    warm = first.set_params(warm_start=True).fit(X, y)
    np.testing.assert_array_equal(weights_of(given), weights_of(whole))
    np.testing.assert_array_equal(weights_of(warm), weights_of(whole))
    with pytest.raises(InputError, match="coef_init has shape"):
        Perceptron().fit(X, y, np.zeros(8))


@each_variant
def test_threads_do_not_change_many_hyperplanes(variant):
    X, y = make_classification(5000, 30, n_informative=10, n_classes=19, random_state=0)
    one, many = (Perceptron(variant=variant, max_iter=4, n_jobs=n).fit(X, y) for n in (1, 8))
    np.testing.assert_array_equal(weights_of(one), weights_of(many))
    assert one.evidence_ == many.evidence_


def test_there_is_a_snapshot_after_each_mistake():
    seen = []

    def watch(step):
        seen.append(step.snapshot.coef)

    watch.snapshots = True
    model = Perceptron(shuffle=False).fit(XOR[0], [0, 0, 0, 1], callback=watch)
    assert len(seen) == model.evidence_.mistakes
    assert [coef.tolist() for coef in seen[:2]] == [[[0, 0]], [[1, 1]]]
    np.testing.assert_array_equal(seen[-1], model.coef_)


@pytest.mark.parametrize(
    "settings",
    [{"eta0": 0}, {"max_iter": 0}, {"penalty": "l3"}, {"variant": "pocket", "penalty": "l2"}],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Perceptron(**settings).fit(*XOR)
