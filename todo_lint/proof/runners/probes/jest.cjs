// Jest hands its results to this "processor", which reports each test to todo-lint.
"use strict";
const write = require("./events.cjs").open();

function outcomeOf(test) {
  if (test.status === "failed") return "failed";
  return test.status === "passed" && !test.failing ? "passed" : "skipped";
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
  return run;
};
