"""Finding todo-lint from a hook, for an editor with another PATH and for someone who has not installed it."""

from todo_lint.repo.git import GitReader
from todo_lint.setup.draft import Action, Draft, Note, Step, Topic
from todo_lint.setup.edits import ATTRIBUTES, add_attribute
from todo_lint.setup.installed import hook_script, scripts_folder

LAUNCHER = ".todo-lint.sh"
LAUNCH = f"sh {LAUNCHER}"  # stands for `todo-lint` in the files of a hook manager
_FOLDER_KEY = "todo-lint.folder"


def add_launcher(draft: Draft) -> None:
    """Write the script through which a hook manager runs todo-lint. It is the plain pre-commit hook."""
    _, _, *rest = hook_script("pre-commit")
    first = "# shellcheck shell=sh"  # with a shebang, other hooks would demand that it be executable
    purpose = "# Runs todo-lint with these arguments, for this repository's git hooks."
    # Where git checks a script out with CRLF, the shell cannot read it.
    add_attribute(draft, LAUNCHER, "text eol=lf", Step(Action.KEPT_LINE_ENDS, ATTRIBUTES))
    draft.create(LAUNCHER, "\n".join([first, purpose, *rest, ""]))


def note_folder(draft: Draft) -> None:
    """Tell the clone's config where todo-lint is installed, which the hooks ask when PATH lacks it."""
    folder = scripts_folder()
    if not folder:
        draft.notes.append(Note(Topic.NOT_ON_PATH))
    elif GitReader(draft.top).ask("config", "--local", "--get", _FOLDER_KEY) != folder:
        draft.run(["git", "config", "--local", _FOLDER_KEY, folder], Step(Action.NOTED_FOLDER, folder))
