// Jest hands its results to this "processor", which reports each test to todo-lint.
"use strict";
const { execFileSync } = require("child_process");
const fs = require("fs");
const { pathToFileURL } = require("url");
const write = require("./events.cjs").open();

function outcomeOf(test) {
  if (test.status === "failed") return "failed";
  return test.status === "passed" && !test.failing ? "passed" : "skipped";
}

// The processor in the project's settings, which may fail the run. Asking Jest is slow, so it is asked
// only if a settings file mentions one, or a module that was loaded names one, as a preset may.
function ownProcessor() {
  const [jest, ...args] = process.todoLintArgs || [];
  const files = [...fs.readdirSync("."), ...args.map((arg) => arg.split("=").pop())];
  const isSettings = (name) => /(^package|jest|config).*\.(json|[cm]?[jt]s)$/.test(name) && !/lock/.test(name);
  const mentions = (name) => fs.existsSync(name) && fs.readFileSync(name).includes("testResultsProcessor");
  const namesOne = ({ exports }) => Object.keys(exports || {}).includes("testResultsProcessor");
  const mayHaveOne = files.filter(isSettings).some(mentions) || Object.values(require.cache).some(namesOne);
  if (!jest || !mayHaveOne) return undefined;
  const shown = execFileSync(process.execPath, [jest, "--showConfig", ...args], { encoding: "utf8" });
  return JSON.parse(shown.slice(shown.search(/^\{$/m))).globalConfig.testResultsProcessor;
}

module.exports = (run) => {
  for (const { testFilePath: file, testResults: tests, testExecError, displayName } of run.testResults) {
    const project = displayName ? [displayName.name || displayName] : [];
    for (const test of tests) {
      const title = [...project, ...test.ancestorTitles, test.title].join(" > ");
      const line = test.location && test.location.line;
      write({ file, title, line, outcome: outcomeOf(test), message: (test.failureMessages || []).join("\n") });
    }
    if (!testExecError) continue;
    const message = String(testExecError.message);
    if (tests.length) write({ file, title: "(outside its tests)", outcome: "failed", message });
    else write({ unloaded: file, message });
  }
  write({ finished: !run.wasInterrupted && run.testResults.length >= run.numTotalTestSuites });
  const own = ownProcessor();
  if (!own) return run;
  const apply = (loaded) => (loaded.default || loaded)(run);
  return own.endsWith(".mjs") ? import(pathToFileURL(own)).then(apply) : apply(require(own));
};
