"""Our figures against scikit-learn's and SciPy's, on seeded random decisions."""

import csv

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics as sk

CLASSES = np.array(["true_positive", "benign_true_positive", "false_positive", "benign"])


def decisions(seed, rows):
    rng = np.random.default_rng(seed)
    labels = rng.choice(CLASSES[: 2 + seed % 3], rows)
    confidence = rng.uniform(0.3, 1, rows).round(2)
    mistakes = rng.choice([*CLASSES, "needs_review", "odd"], rows)
    return labels, np.where(rng.random(rows) < confidence, labels, mistakes), confidence


def write(desk, name, labels, verdicts, confidence):
    with (desk.folder / name).open("w") as file:
        rows = zip(range(len(labels)), labels, verdicts, confidence, strict=True)
        csv.writer(file).writerows([("finding_id", "disposition", "verdict", "confidence"), *rows])


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(6))
def test_metrics_agree(desk, seed):
    labels, verdicts, confidence = decisions(seed, 900)
    write(desk, "a.csv", labels, verdicts, confidence)
    report = desk.json("score", "a.csv")
    answered, in_table, attack = verdicts != "needs_review", np.isin(verdicts, CLASSES), labels == CLASSES[0]
    bins = np.minimum((confidence * 100).round().astype(int) // 10, 9)
    gaps = np.bincount(bins[answered], ((labels == verdicts) - confidence)[answered])
    expected = {
        "headline_accuracy": sk.accuracy_score(labels[answered], verdicts[answered]),
        "balanced_accuracy": sk.balanced_accuracy_score(labels, verdicts),
        "macro_f1": sk.f1_score(labels, verdicts, labels=np.unique(labels), average="macro"),
        "matthews_corrcoef": sk.matthews_corrcoef(labels[in_table], verdicts[in_table]),
        "malicious_recall": sk.recall_score(attack, verdicts == CLASSES[0]),
        "malicious_precision": sk.precision_score(attack, verdicts == CLASSES[0]),
        "expected_calibration_error": np.abs(gaps).sum() / answered.sum(),
    }
    assert {name: report["metrics"][name]["value"] for name in expected} == pytest.approx(expected, abs=1e-9)

    wilson = stats.binomtest(int((attack & (verdicts == CLASSES[0])).sum()), int(attack.sum())).proportion_ci(
        method="wilson"
    )
    assert report["metrics"]["malicious_recall"]["interval"] == pytest.approx(list(wilson), abs=1e-9)

    def bound(threshold):
        misses = (attack & np.isin(verdicts, CLASSES[1:]) & (confidence >= threshold)).sum()
        return stats.beta.ppf(0.95, misses + 1, attack.sum() - misses)

    safe = report["auto_close"]["safe_threshold"]["value"]
    assert bound(safe) <= 0.05 < bound(round(safe - 0.001, 3))


def test_the_paired_interval_and_mcnemar_agree(desk):
    labels, first, confidence = decisions(1, 600)
    second = np.where(np.arange(600) % 9 == 0, CLASSES[2], first)
    write(desk, "a.csv", labels, first, confidence)
    write(desk, "b.csv", labels, second, confidence)
    overall = desk.json("compare", "a.csv", "b.csv", "--resamples", 4000)["overall"]
    change = (second == labels).astype(float) - (first == labels)
    worse, better = int((change < 0).sum()), int((change > 0).sum())
    assert overall["mcnemar_p_value"] == pytest.approx(stats.binomtest(better, better + worse).pvalue)
    interval = stats.bootstrap([change], np.mean, method="percentile", rng=0).confidence_interval
    assert overall["difference"]["interval"] == pytest.approx(list(interval), abs=0.004)


@pytest.mark.parametrize(("lost", "gained", "pairs"), [(0, 0, 5), (1, 0, 40), (7, 1, 21), (12, 30, 200)])
def test_tangos_interval_agrees_with_a_numerical_likelihood(desk, lost, gained, pairs):
    labels, place = np.full(pairs, CLASSES[0]), np.arange(pairs)
    write(desk, "a.csv", labels, np.where(place < gained, CLASSES[2], labels), np.ones(pairs))
    write(desk, "b.csv", labels, np.where(place >= pairs - lost, CLASSES[2], labels), np.ones(pairs))
    interval = desk.json("compare", "a.csv", "b.csv")["differences"]["malicious_recall"]["interval"]

    def score(difference):
        def misfit(loss):
            shares = [loss, loss + difference, 1 - 2 * loss - difference]
            return -np.dot([lost, gained, pairs - lost - gained], np.log(shares))

        bounds = (max(0, -difference), (1 - difference) / 2)
        loss = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-10}).x
        return (gained - lost - pairs * difference) / np.sqrt(pairs * (2 * loss + difference * (1 - difference)))

    assert [score(end) for end in interval] == pytest.approx(stats.norm.ppf([0.975, 0.025]), abs=1e-4)


def test_a_weighted_file_agrees(desk):
    labels, verdicts, _ = decisions(2, 900)
    weights = np.random.default_rng(2).choice([1, 2.5, 20], 900)
    with (desk.folder / "a.csv").open("w") as file:
        rows = zip(range(900), labels, verdicts, weights, strict=True)
        csv.writer(file).writerows([("finding_id", "disposition", "verdict", "sample_weight"), *rows])
    metrics, attack, called = desk.json("score", "a.csv")["metrics"], labels == CLASSES[0], verdicts == CLASSES[0]
    expected = {
        "macro_f1": sk.f1_score(labels, verdicts, labels=CLASSES, average="macro", sample_weight=weights),
        "malicious_recall": sk.recall_score(attack, called, sample_weight=weights),
        "malicious_precision": sk.precision_score(attack, called, sample_weight=weights),
    }
    assert {name: metrics[name]["value"] for name in expected} == pytest.approx(expected, abs=1e-9)
