// A reporter for `node --test` that reports each test to todo-lint.
import path from "node:path";
import url from "node:url";

const line = (event) => `${JSON.stringify(event)}\n`;

function outcomeOf(type, test) {
  if (test.todo !== undefined && test.todo !== false) return "skipped";
  if (type === "test:fail") return "failed";
  return (test.skip !== undefined && test.skip !== false) || test.expectFailure ? "skipped" : "passed";
}

export default async function* report(events) {
  const titles = [];
  const loaded = new Set();
  const errors = new Map(); // what each file's process wrote to standard error
  let finished = true;
  for await (const { type, data: test } of events) {
    if (type === "test:start") titles.splice(test.nesting, Infinity, test.name);
    const file = test?.file?.startsWith("file:") ? url.fileURLToPath(test.file) : test?.file;
    if (type === "test:stderr") {
      const whole = path.resolve(file);
      errors.set(whole, (errors.get(whole) ?? "") + test.message);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const message = String(test.details.error?.cause?.message ?? test.details.error?.message);
    // A file stands as a test when it has none, or when its process fails outside them.
    if (test.nesting === 0 && path.resolve(test.name) === file) {
      if (type === "test:fail" && loaded.has(file)) finished = false;
      else if (type === "test:fail") yield line({ unloaded: file, message: errors.get(file) });
      continue;
    }
    loaded.add(file);
    const hasOwnFailure = type === "test:fail" && test.details.error?.failureType !== "subtestsFailed";
    if (test.details.type !== "suite" || hasOwnFailure) {
      const title = [...titles.slice(0, test.nesting), test.name].join(" > ");
      yield line({ file, title, line: test.line, outcome: outcomeOf(type, test), message });
    }
  }
  yield line({ finished });
}
