"""What the host promises whichever components are in use."""

import ast
import pickle

import numpy as np
import pytest
from joblib import Parallel, delayed

import glmselect as gs
from glmselect.host.registry import registry
from samples import EXAMPLE, ROOT


def test_the_host_names_no_built_in():
    built_in = {entry.component.name for entry in registry().entries if entry.plugin == "builtin"}
    # These are also plain words, for attributes, kinds of interval and nested tests.
    built_in -= {"table", "profile", "wald", "lrt", "score"}
    for path in (ROOT / "glmselect").rglob("*.py"):
        if path.name != "published.py":  # the slides' study is a use of the built-ins
            nodes = ast.walk(ast.parse(path.read_text("utf-8")))
            texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
            assert not texts & built_in, path


def selected(trait):
    return gs.compare(EXAMPLE, trait, interactions=True, statistics=["robust", "score"])


def test_selections_and_comparisons_survive_pickling():
    for trait, copy in zip(
        ("sick", "tumours"), Parallel(2)(map(delayed(selected), ("sick", "tumours")))
    ):
        original = selected(trait)
        assert [str(each) for each in copy.selections] == [str(x) for x in original.selections]
        named = pickle.loads(pickle.dumps(copy[0])).with_terms(["c2m2"])
        assert named.criterion == pytest.approx(original[0].with_terms(["c2m2"]).criterion)


def test_a_swamped_penalty_stops_soon_after_the_others():
    data = gs.simulate.SNPs(n=700, p=3000, effects={"x10": 0.6}, standardised=True).draw(0).data
    comparison = gs.compare(data, "y")
    sizes = comparison.table["size"].to_list()
    assert sizes[2] == max(sizes[:2]) + 20
    assert f"Under bic a model stopped at its limit of {sizes[2]} terms" in str(comparison.notes)
    assert len(gs.compare(data, "y", max_terms=30, searches="forward")[2].terms) == 30
    few = gs.compare(data, "y", candidates=[f"x{j}" for j in range(1000)], searches="forward")
    assert few[2].settings["max_terms"] == 100


def test_a_row_is_numbered_as_in_the_users_data():
    x = [1.0, 2.0, 3.0, 4.0, 5.0, np.inf, 7.0]
    with pytest.raises(gs.InputError, match="'x' is inf in row 6"):
        gs.select({"x": x, "y": [None, None, 0.5, 1.5, 0.7, 2.0, 0.1]}, "y")
