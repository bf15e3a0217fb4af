// A Vitest reporter that reports each test to todo-lint.
import events from "./events.cjs";

const write = events.open();

function outcomeOf(test) {
  const state = test.result?.state;
  if (state === "fail") return "failed";
  return state === "pass" && !test.fails ? "passed" : "skipped";
}

function report(task, file, titles) {
  const message = task.result?.errors?.map((error) => error.message).join("\n");
  if (!task.tasks) {
    const line = task.location?.line;
    return write({ file, title: titles.join(" > "), line, outcome: outcomeOf(task), message });
  }
  for (const inner of task.tasks) report(inner, file, [...titles, inner.name]);
  if (!task.result?.errors?.length) return;
  if (task.tasks.length || !task.filepath) {
    write({ file, title: [...titles, "(outside its tests)"].join(" > "), outcome: "failed", message });
  } else {
    write({ unloaded: file, message });
  }
}

export default class Reporter {
  onInit(vitest) {
    this.ignoresErrors = vitest.config.dangerouslyIgnoreUnhandledErrors;
    for (const project of vitest.projects ?? []) project.config.includeTaskLocation = true;
  }

  // Vitest 3 calls both of these. Earlier versions know only the first, and later ones only the second.
  onFinished(files = [], errors = []) {
    this.end(files, errors, false);
  }

  onTestRunEnd(modules, errors, reason) {
    const files = modules.map((module) => module.task);
    this.end(files, errors, reason === "interrupted");
  }

  end(files, errors, wasInterrupted) {
    if (this.hasEnded) return;
    this.hasEnded = true;
    for (const file of files) report(file, file.filepath, file.projectName ? [file.projectName] : []);
    // An error outside every test has no name by which to excuse it.
    write({ finished: !wasInterrupted && Boolean(this.ignoresErrors || !errors.length) });
  }
}
