"""The simulated brokers of the scale benchmark, in small."""

from perf.bench.workloads import scale


def test_a_small_crowd_lives_to_the_end_and_yields_every_figure(tmp_path):
    figures = dict(scale.run_crowd(tmp_path, 5, 1000))

    assert figures.keys() == scale.FIGURES.keys()
    assert figures["restart"] > 0
