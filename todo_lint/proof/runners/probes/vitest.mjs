// A Vitest reporter that reports each test to todo-lint.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import events from "./events.cjs";

const WRITERS = { json: "JsonReporter", junit: "JUnitReporter" };
const ONLY_FOR_SHOW = /^(default|agent|minimal|basic|verbose|dot|tree|tap(-flat)?|html|blob|hanging-process|github-actions)$/;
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

// The reporters in the project's settings that may write a file or fail the run. Ours displaced them.
async function ownReporters(vitest) {
  const given = process.todoLintDisplacesReporters && (vitest.vite ?? vitest.server)?.config.test?.reporters;
  const load = (name) => (vitest.import ? vitest.import(name) : vitest.runner.executeId(name));
  const made = [given || []].flat().map(async (reporter) => {
    const [name, options = {}] = [reporter].flat();
    if (typeof name !== "string") return name;
    if (ONLY_FOR_SHOW.test(name)) return [];
    if (!WRITERS[name]) return new (await load(name)).default(options);
    const { resolve } = createRequire(realpathSync(process.argv[1]));
    const writerIn = async (entry) => (await import(pathToFileURL(resolve(entry))))[WRITERS[name]];
    const Writer = (await writerIn("vitest/node")) ?? (await writerIn("vitest/reporters")); // before 4.1
    return new Writer(options);
  });
  return (await Promise.all(made)).flat();
}

export default class Reporter {
  async onInit(vitest) {
    this.ignoresErrors = vitest.config.dangerouslyIgnoreUnhandledErrors;
    for (const project of vitest.projects ?? []) project.config.includeTaskLocation = true;
    for (const reporter of await ownReporters(vitest)) {
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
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
