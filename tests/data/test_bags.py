import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from milbench import Dataset, InputError
from milbench.data.bags import as_bags
from milbench.data.identity import bag_fingerprints

SIZES = st.lists(st.integers(1, 5), min_size=1, max_size=12)


def arrays(sizes, width=3):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(size, width)) for size in sizes]


@given(SIZES, st.data(), st.booleans())
def test_any_selection_equals_the_same_selection_of_a_list(sizes, data, as_sparse):
    plain = arrays(sizes)
    bags = as_bags([sparse.csr_array(bag) for bag in plain] if as_sparse else plain)
    index = data.draw(
        st.slices(len(sizes))
        | st.lists(st.integers(-len(sizes), len(sizes) - 1))
        | st.lists(st.booleans(), min_size=len(sizes), max_size=len(sizes)).map(np.array)
    )
    expected = [plain[position] for position in np.arange(len(sizes))[index]]
    chosen = bags[index]
    dense = (lambda rows: rows.toarray()) if as_sparse else np.asarray
    assert [dense(bag).tolist() for bag in chosen] == [bag.tolist() for bag in expected]
    assert dense(chosen.instances).tolist() == [row.tolist() for bag in expected for row in bag]
    assert np.diff(chosen.offsets).tolist() == [len(bag) for bag in expected]


@given(SIZES, st.integers(1, 40))
def test_blocks_hold_every_bag_once_and_in_order(sizes, values):
    bags = as_bags(arrays(sizes))
    assert np.array_equal(np.concatenate([block.instances for block in bags.blocks(values)]), bags.instances)


def test_a_bag_larger_than_a_block_is_cut_and_keeps_its_fingerprint():
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=(size, 40)) for size in (3, 5000, 2)]
    parts = list(as_bags(arrays).row_blocks(4000))
    assert max(map(len, parts)) == 100 and np.array_equal(np.vstack(parts), np.vstack(arrays))
    twins = Dataset([*arrays, arrays[1][::-1], arrays[1][1:]]).units
    assert twins.tolist() == [0, 1, 2, 1, 3]


def test_bags_are_read_only_views_and_the_callers_array_stays_writable():
    cube = np.zeros((4, 3, 2))
    bags = as_bags(cube)
    assert np.shares_memory(bags[[3, 1]][0], cube)
    with pytest.raises(ValueError, match="read-only"):
        bags[1][0, 0] = 1
    assert cube.flags.writeable


def test_a_pickled_selection_leaves_the_other_bags_behind():
    bags = as_bags(arrays([1, 10_000, 1]))
    assert len(pickle.dumps(bags[[0, 2]])) < 1000


@pytest.mark.parametrize(
    ("bags", "labels", "message"),
    [
        ([np.ones((2, 3)), np.ones((0, 3))], [0, 1], "Bag 1 is empty"),
        ([np.ones((2, 3)), []], [0, 1], "Bag 1 is empty"),
        ([np.ones((2, 2)), [[1, 2], [3, np.nan]]], [0, 1], "Bag 1, instance 1, feature 1 .* is NaN"),
        ([[[np.inf, 2]], np.ones((2, 2))], [0, 1], "Bag 0, instance 0, feature 0 .* is infinite"),
        ([sparse.csr_array([[1.0, 0]]), sparse.csr_array([[0, np.nan]])], [0, 1], "Bag 1, .* feature 1"),
        ([np.ones((2, 3)), np.ones((2, 4))], [0, 1], "Bag 1 has 4 features and bag 0 has 3"),
        ([np.ones(3), np.ones(3)], [0, 1], "A bag is a 2-D array"),
        ([[["a"]], [["b"]]], [0, 1], "must be numbers"),
        (arrays([1, 2]), [1, 1], "only one class"),
        (arrays([1, 2]), [1, 0, 1], "3 labels for 2 bags"),
        (arrays([1, 2, 3]), [1, 0, np.nan], "Bag 2 has no label"),
        (arrays([1, 2]), ["active", "inactive"], "positive=active"),
        (arrays([1, 2]), [1, 2], "positive=1 or positive=2"),
    ],
)
def test_bad_data_gets_one_clear_message(bags, labels, message):
    with pytest.raises(InputError, match=message):
        Dataset(bags, labels)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [([1, 0], None), ([1, -1], None), ([True, False], None), (["Yes", "no"], None), (["a", "b"], "a")],
)
def test_the_positive_class_is_1_and_keeps_its_name(labels, positive):
    data = Dataset(arrays([1, 2]), labels, positive=positive)
    assert data.labels.tolist() == [1, 0]
    assert data.classes[data.labels].tolist() == labels


def test_fingerprints_ignore_instance_order_and_nothing_else():
    bag = np.array([[1.0, 2, 0], [3, -4, 5]])
    different = [bag, bag[:, ::-1], -bag, bag * [[-1, -1, 1]], bag[:1], np.vstack([bag, bag]), bag * 0]
    different += [np.array([[3.0, 2, 0], [1, -4, 5]]), np.zeros((1, 3))]
    prints = bag_fingerprints(as_bags([*different, bag[::-1], bag * [[1, 1, -1], [1, 1, 1]]]))
    assert len(set(prints[:-2])) == len(different)
    assert prints[-1] == prints[-2] == prints[0]
    assert (
        bag_fingerprints(as_bags([sparse.csr_array(b) for b in different])).tolist() == prints[:-2].tolist()
    )
