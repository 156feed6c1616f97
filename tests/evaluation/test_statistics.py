import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from hf_sclfish.evaluation.bootstrap import add_statistics
from hf_sclfish.evaluation.evasion import SPELLINGS, respell
from hf_sclfish.evaluation.status import status_of
from hf_sclfish.results.evaluation import Evaluation, ModelResult, SetInfo, SetResult
from hf_sclfish.results.run import DataPart, RunRecord


def described(name, labels=(), platform="p", corpus="c", seed=0):
    return SetInfo(name, f"{seed:x}", len(labels), sum(labels), [platform], [corpus], [], [], list(labels))


def simulated(seed, gaps, statuses=("unseen",), rows=300):
    """Each model's log-odds are normal, `gap` apart between the classes, around 0."""
    rng = np.random.default_rng(seed)
    sets = [
        described(status, (rng.random(rows) < 0.5).tolist(), seed=seed * 9 + index)
        for index, status in enumerate(statuses)
    ]
    models = [
        ModelResult(
            str(index),
            0.5,
            [],
            None,
            {
                test.name: SetResult(test.name, expit(rng.normal(gap * (np.array(test.labels) - 0.5))).tolist())
                for test in sets
            },
        )
        for index, gap in enumerate(gaps)
    ]
    result = Evaluation({"resamples": 200}, sets, models)
    add_statistics(result)
    return result


def test_intervals_cover_and_the_paired_test_errs_at_about_their_rates():
    results = [simulated(seed, gaps=(1.5, 1.5)) for seed in range(150)]
    for metric, truth in {"macro_f1": norm.cdf(0.75), "auroc": norm.cdf(1.5 / 2**0.5)}.items():
        intervals = np.array(
            [model.sets["unseen"].metrics[metric][1:] for result in results for model in result.models]
        )
        assert 0.90 <= np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) <= 0.98
    assert 0.01 <= np.mean([result.comparisons[0].p_value < 0.05 for result in results]) <= 0.1


def test_a_real_difference_is_found_and_a_model_equals_itself():
    result = simulated(0, gaps=(3.0, 1.0))
    assert result.comparisons[0].p_value < 0.02 and result.comparisons[0].difference[1] > 0
    result.models[1].sets["unseen"].scores = result.models[0].sets["unseen"].scores
    add_statistics(result)
    assert (result.comparisons[0].difference, result.comparisons[0].p_value) == ([0, 0, 0], 1)


def test_each_mean_covers_its_own_sets():
    [model] = simulated(0, gaps=(1.0,), statuses=("unseen", "unknown", "validation", "overlapping", "trained")).models
    values = [each.metrics["macro_f1"][0] for each in model.sets.values()]
    assert [model.means[name]["macro_f1"][0] for name in ("unseen", "paper")] == pytest.approx(
        [np.mean(values[:2]), np.mean(values[:4])]
    )


@pytest.mark.parametrize(
    ("corpus", "platform", "status"),
    [
        ("davidson", "twitter", "trained"),
        ("olid", "twitter", "overlapping"),
        ("hasoc2019", "twi-fb", "overlapping"),
        ("stormfront", "stormfront", "validation"),
        ("fox", "fox", "unseen"),
    ],
)
def test_status(corpus, platform, status):
    train, validation = (
        [DataPart(*names, "whole", [], {})] for names in (("davidson", "twitter"), ("stormfront", "stormfront"))
    )
    test = described("t", platform=platform, corpus=corpus)
    assert status_of(test, RunRecord(None, {}, [], "", train, validation), None) == status
    assert status_of(test, None, None) == "unknown"
    assert status_of(test, None, None, ["Fox"]) == ("overlapping" if platform == "fox" else "unseen")


def test_evasive_spellings_change_about_half_of_the_longer_words():
    words = {
        spelling: respell("a " + "toast, " * 200, spelling).removeprefix("a ").split(", ")[:-1]
        for spelling in SPELLINGS
    }
    assert [set(each) - {"toast"} for each in words.values()] == [
        {"t o a s t"},
        {"70457"},
        {"t\u043e\u0430st"},
        {"\u200b".join("toast")},
    ]
    assert all(70 < each.count("toast") < 130 for each in words.values())
