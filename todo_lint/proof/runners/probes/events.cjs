// Writes a runner's events for todo-lint, in the form that runners/report.py reads.
"use strict";
const { appendFileSync } = require("fs");

const VARIABLE = "TODO_LINT_EVENTS";

// A function that writes one event. It takes the file's name out of the tests' environment.
function open() {
  const file = process.env[VARIABLE];
  delete process.env[VARIABLE];
  return (event) => file && appendFileSync(file, `${JSON.stringify(event)}\n`);
}

module.exports = { VARIABLE, open };
