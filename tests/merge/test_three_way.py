"""The order of a list that both sides have shuffled."""

from itertools import combinations, permutations, product

import pytest

from todo_lint.merge.three_way import Conflict, merge_lists


def swaps(order):
    return {(one, other) for one, other in combinations(order, 2) if one > other}


def test_the_order_has_both_sides_swaps_and_no_other_or_is_a_conflict():
    orders = {order: frozenset(swaps(order)) for order in permutations(range(5))}
    by_swaps = {swapped: list(order) for order, swapped in orders.items()}
    for ours, theirs in product(orders, repeat=2):
        if wanted := by_swaps.get(orders[ours] | orders[theirs]):
            assert merge_lists(range(5), ours, theirs) == wanted
        else:
            with pytest.raises(Conflict):
                merge_lists(range(5), ours, theirs)
