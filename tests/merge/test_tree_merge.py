from functools import partial, reduce
from random import Random

import pytest
from trees import FULL, faults, new_task

from todo_lint.formats.tree import edit
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.merge.tree import collisions, merge_tree

BRANCH = "todo/TASK-009-tidy-up from main"


def update(task_id, **fields):
    return partial(edit.update, task_id=task_id, **fields)


def add(task_id, **fields):
    parent = task_id.rpartition(".")[0] or None
    return lambda text: edit.resize(
        edit.add(text, new_task(task_id, **fields), parent), task_id.split(".")[0]
    )


def remove(task_id):
    return partial(edit.remove, task_id=task_id)


def replace(old, new):
    return lambda text: text.replace(old, new)


def lane(name, description):
    return partial(edit.add_lane, name=name, description=description)


CLAIM = update("TASK-009", state={"branch": BRANCH, "next": "start TASK-009"})
START = update("TASK-009", marker="/", state={"attempts": "0/3", "branch": BRANCH, "next": "read docs"})
FAIL = update("TASK-009", marker="!", state={}, blocked=("it fails", "`ruff check` E501", "wrap the line"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (update("FIX-008", title="Other"), update("TASK-009", title="Other")),
        (update("TASK-009", title="Other"), update("TASK-009", priority="P0")),
        (update("TASK-009", criteria="other"), update("TASK-009", commands=("pytest",))),
        (update("TASK-009", ref="a.md"), update("TASK-009", lane="billing")),
        (update("TASK-009", ref="a.md"), CLAIM),
        (replace("TASK-009, FIX-008", "FIX-008"), replace("FIX-008 · From", "FIX-008, FIX-001 · From")),
        (replace("attempts 1/3", "attempts 2/3"), replace("a leak", "a loop")),
        (add("FEAT-010"), add("FIX-011")),
        (add("FEAT-007.3"), add("FEAT-007.1.1")),
        (add("TASK-009.1"), update("TASK-009", ref="a.md")),
        (add("FEAT-010"), remove("TASK-009")),
        (remove("FEAT-007"), remove("FIX-008")),
        (remove("FEAT-007"), replace("- [!]", "<!-- tax -->\n- [!]")),
        (replace("Tidy up", "Tidy up <!-- soon -->"), update("TASK-009", marker="/")),
        (replace("  - Blocked", "  <!-- asked -->\n  - Blocked"), update("FIX-008", title="Other")),
        (lane("web", "the site"), lane("api", "the server")),
        (lane("billing", "money"), add("FEAT-010")),
        (replace("\n", "\r\n"), add("FEAT-010")),
        (add("FEAT-010"), replace("\n", "\r\n")),
        (replace("a month exports", "a month\n    exports"), update("FEAT-007", criteria="a year exports")),
    ],
)
def test_separate_changes_both_stay(ours, theirs):
    assert merge_tree(FULL, ours(FULL), theirs(FULL)) == theirs(ours(FULL))


@pytest.mark.parametrize(
    ("base", "loser", "winner"),
    [
        (FULL, CLAIM, START),
        (FULL, CLAIM, FAIL),
        (FULL, CLAIM, remove("TASK-009")),
        (CLAIM(FULL), update("TASK-009", state={}), remove("TASK-009")),
        (FULL, replace("FEAT-007-export", "FEAT-007-other"), remove("FEAT-007")),
    ],
)
def test_a_claim_gives_way_to_the_work(base, loser, winner):
    assert (
        merge_tree(base, loser(base), winner(base))
        == merge_tree(base, winner(base), loser(base))
        == winner(base)
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (update("TASK-009", title="One"), update("TASK-009", title="Two")),
        (update("TASK-009", title="One"), remove("TASK-009")),
        (START, remove("TASK-009")),
        (add("FEAT-007.1.1"), remove("FEAT-007")),
        (CLAIM, update("TASK-009", state={"branch": "todo/TASK-009-x from main", "next": "start TASK-009"})),
        (CLAIM, update("TASK-009", marker="!", blocked=("later", "n/a (manual)", "wait"))),
        (lane("web", "one"), lane("web", "two")),
        (add("FEAT-010", title="One"), add("FEAT-010", title="Two")),
        (CLAIM, replace("- [!]", "<<<<<<< HEAD\n- [!]")),
        (CLAIM, lambda text: ""),
    ],
)
def test_true_conflicts(ours, theirs):
    assert merge_tree(FULL, ours(FULL), theirs(FULL)) is None
    assert merge_tree(FULL, theirs(FULL), ours(FULL)) is None


def test_a_root_that_both_sides_added_is_one_task():
    base = edit.remove(FULL, "TASK-009")
    assert merge_tree(base, CLAIM(FULL), START(FULL)) == START(FULL)
    assert merge_tree("", FULL, add("FEAT-010")(edit.EMPTY)) == add("FEAT-010")(FULL)


def test_tasks_typed_without_bullets_are_merged_too():
    one, two = (f" [ ] **FIX-00{n}** · P1 · mid · Round\n Done when: rounded; `pytest`\n" for n in "12")
    assert merge_tree("", f"{edit.EMPTY}\n{one}", f"{edit.EMPTY}\n{two}") == f"{edit.EMPTY}\n{one}{two}"


def test_a_comment_stays_with_the_task_below_it():
    noted = add("FIX-011")(FULL).replace("- [ ] **FIX-011", "<!-- why -->\n- [ ] **FIX-011")
    assert "`pytest`\n<!-- why -->\n- [ ] **FIX-011" in merge_tree(FULL, add("FEAT-010")(FULL), noted)


def test_collisions_are_the_topmost_and_renumbering_settles_them():
    ours, theirs = (
        add("FEAT-007.3", title=name)(add("FEAT-010.1", title=name)(add("FEAT-010", title=name)(FULL)))
        for name in "ab"
    )
    assert collisions(FULL, ours, theirs) == ["FEAT-007.3", "FEAT-010"]
    theirs = edit.renumber(edit.renumber(theirs, "FEAT-010", "FEAT-011"), "FEAT-007.3", "FEAT-007.4")
    assert len(parse_tree(merge_tree(FULL, ours, theirs)).tasks) == 11


def random_side(random, number):
    text = FULL
    for step in range(random.randint(1, 4)):
        task = random.choice(parse_tree(text).tasks)
        word = f"w{number}{step}"
        changes = [
            update(task.id, **{random.choice(["title", "criteria", "ref", "regression"]): word}),
            update(task.id, **{random.choice(["title", "criteria", "ref", "regression"]): word}),
            add(f"{task.lineage()[:2][-1].id}.{number}{step}"),
            add(f"FEAT-1{number}{step}"),
            remove(task.id) if len(parse_tree(text).roots) > 1 else str,
            replace(
                f"\n{'  ' * task.level}- [{task.marker}] **{task.id}*",
                f"\n{'  ' * task.level}<!-- {word} --> \n{'  ' * task.level}- [{task.marker}] **{task.id}*",
            ),
        ]
        text = edit.resize_all(random.choice(changes)(text))
    return text


def test_no_task_change_or_comment_is_lost_or_doubled():
    random = Random(7)
    merges = 0
    for _ in range(400):
        sides = random_side(random, 1), random_side(random, 2)
        merged = merge_tree(FULL, *sides)
        assert (merged is None) == (merge_tree(FULL, *sides[::-1]) is None)
        if merged is None:
            continue
        merges += 1
        base, ours, theirs = (set(parse_tree(text).by_id) for text in (FULL, *sides))
        tasks = parse_tree(merged).tasks
        assert sorted(task.id for task in tasks) == sorted((ours & theirs) | ((ours | theirs) - base))
        assert faults(merged) == [] and all(task.size == task.true_size for task in tasks)
        for word in (f"w{number}{step}" for number in (1, 2) for step in range(4)):
            assert merged.count(word) == "".join(sides).count(word)
    assert merges > 250


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("21345", "12354", "21354"),
        ("51234", "13245", "51324"),
        ("51234", "23451", "52341"),
        ("41235", "42135", "42135"),
        ("31245", "12453", None),
    ],
)
def test_both_sides_moves_are_kept_where_they_fit_together(one, other, expected):
    def tree(order):
        return reduce(edit.add, (new_task(f"FIX-00{digit}") for digit in order), edit.EMPTY)

    for sides in ((one, other), (other, one)):
        assert merge_tree(tree("12345"), *map(tree, sides)) == (expected and tree(expected))


def test_a_comment_on_a_heading_is_never_lost():
    ours, theirs = (FULL.replace("Backlog", f"Backlog <!-- {word} -->") for word in ("one", "two"))
    assert merge_tree(FULL, ours, theirs) is None


@pytest.mark.parametrize("done", ["`a`; regression: `b` remark", "`a` remark; regression: `b`"])
def test_words_behind_the_commands_outlast_a_merge_and_an_edit(done):
    base = edit.EMPTY + "\n- [ ] **FIX-001** · P1 · mid · Round\n  - Done when: it is; `a`; regression: `b`\n"
    noted = base.replace("`a`; regression: `b`", done)
    rerun = update("FIX-001", commands=("c",))
    assert "remark" in rerun(noted)
    assert "remark" in merge_tree(base, rerun(base), noted)
