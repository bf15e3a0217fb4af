// A Mocha global fixture that listens to the runner, and reports each test to todo-lint.
"use strict";
const write = require("./events.cjs").open();

exports.mochaGlobalSetup = function () {
  const passed = process.argv.includes("--dry-run") ? "skipped" : "passed";
  let ended = 0;
  let hasHookFailed = false; // which keeps the tests behind it from running
  const report = (outcome) => (test, error) => {
    hasHookFailed = hasHookFailed || test.type === "hook";
    ended += 1;
    write({ file: test.file, title: test.titlePath().join(" > "), outcome, message: String(error && error.message) });
  };
  this.on("pass", report(passed));
  this.on("fail", report("failed"));
  this.on("pending", report("skipped"));
  this.on("end", () => write({ finished: !this.failures || (!hasHookFailed && ended >= this.total) }));
};
