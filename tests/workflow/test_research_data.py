"""Accuracy on real photographs. The floors lie a few points under docs/results.md's figures."""

from support import snakemake, table


def test_msrc_is_classified_and_localised(tmp_path, data_dir):
    defaults = dict.fromkeys(("min_edge", "n_patches", "n_trees", "n_leaves", "n_components"))
    snakemake(tmp_path, dataset="msrc", data_dir=data_dir, **defaults)
    first, last = table(tmp_path / "results/msrc/metrics.csv").itertuples()
    assert last.top1 > 74
    assert last.localisation_auc > max(first.localisation_auc, 78)
