"""People who edit the backlog by hand: jottings, manual tasks, owners, and work on an ordinary branch."""

from scratch import EMPTY_TREE, brief


def manual(task_id, title="Pick a name", *fields):
    indent = "  " * task_id.count(".")
    header = f"- [ ] **{task_id}** · {'' if indent else 'P1 · '}low · {title}"
    lines = (header, "  - Done when: the team agrees; manual", *(f"  - {field}" for field in fields))
    return "".join(f"{indent}{line}\n" for line in lines)


def test_a_jotting_is_shown_and_then_numbered_after_every_number_in_use(project):
    project.flow("drop", project.add("gone", "--commit"), "-m", "not wanted")
    project.write({"TODO.md": f"{EMPTY_TREE}\n- [ ] Write the *guide*,\n  soon <!-- ask Ann -->\n"})
    assert brief(project.lint()) == ["W13:5"] and not project.errors()
    status = project.flow("status")
    assert status["jottings"] == ["Write the *guide*, soon"] and "[ ] Write the" in status["message"]
    assert project.lint("--fix") == []
    assert project.read("TODO.md").endswith(
        "- [ ] **TASK-002** · P1 · mid · Write the *guide*, soon <!-- ask Ann -->\n"
        "  - Done when: this is done; manual\n"
    )


def test_next_leaves_a_manual_task_until_it_has_a_command(project):
    project.commit({"TODO.md": f"{EMPTY_TREE}\n{manual('TASK-001')}"})
    assert project.lint() == [] and project.task("TASK-001")["manual"]
    assert "waits for a sign-off" in project.flow("next", status=4)["error"]
    assert "waits for a sign-off" in project.flow("claim", "TASK-001", status=4)["error"]
    project.flow("edit", "TASK-001", "--run", project.check("name"))
    project.flow("ready", "TASK-001")
    task = project.flow("next")["task"]
    assert (task["manual"], task["criteria"]) == (False, "the team agrees")


def test_an_owned_tree_goes_to_its_owner_alone(project):
    free, owned, also = (project.add(word) for word in ("free", "owned", "also"))
    ann, bob = project.join(), project.join()
    text = project.read("TODO.md")
    for word, owner in (("owned", f"@{ann.handle.upper()}"), ("also", "design")):
        text = text.replace(f"test_{word}.sh`\n", f"test_{word}.sh`\n  - Owner: {owner}\n")
    project.write({"TODO.md": text})
    assert len(project.errors()) == 2 and project.lint("--fix") == []
    assert "  - Links: Owner: design\n" in project.read("TODO.md")
    project.commit()
    assert "owned by" in bob.flow("claim", owned, status=3)["error"]
    assert ann.flow("next", "--no-baseline")["task"]["id"] == owned
    assert bob.flow("next", "--no-baseline")["task"]["id"] == free
    assert f"{also}: owned by design" in project.flow("next", status=4)["error"]
    assert project.flow("claim", also, "--no-baseline")["task"]["owner"] == "design"
