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
      write({ file, title, line: test.location && test.location.line, outcome: outcomeOf(test) });
    }
    if (testExecError && tests.length) write({ file, title: "(outside its tests)", outcome: "failed" });
    else if (testExecError) write({ unloaded: file });
  }
  write({ finished: !run.wasInterrupted && run.testResults.length >= run.numTotalTestSuites });
  return run;
};
