// Every Node.js of a run loads this. In a test runner it adds the options that report to todo-lint.
"use strict";
const fs = require("fs");
const path = require("path");
const url = require("url");

const SCRIPTS = {
  jest: /\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/,
  vitest: /\/vitest\/vitest\.mjs$/,
  mocha: /\/mocha\/bin\/_?mocha(\.js)?$/,
};
// With these a runner runs no test, or has no room for a probe.
const OTHER_WORK = /^(-h|--help|--version|--init|--clearCache|--showConfig|--testResultsProcessor)(=|$)/;
const probe = (name) => path.join(__dirname, name);

function whichRunner() {
  if (process.execArgv.includes("--test")) {
    return process.allowedNodeEnvironmentFlags.has("--test-reporter") ? "node" : undefined;
  }
  if (!process.argv[1] || !fs.existsSync(process.argv[1])) return undefined;
  if (process.argv.some((arg) => OTHER_WORK.test(arg))) return undefined;
  if (["bench", "init", "list"].includes(process.argv[2])) return undefined;
  const script = fs.realpathSync(process.argv[1]).replace(/\\/g, "/");
  return Object.keys(SCRIPTS).find((runner) => SCRIPTS[runner].test(script));
}

// Creates the runner's file of events. What its tests start will find no trace of this probe.
function claim(runner) {
  const { env } = process;
  const file = path.join(env.TODO_LINT_REPORTS, `${runner}-${process.pid}-${Date.now()}.jsonl`);
  fs.writeFileSync(file, "");
  env[require("./events.cjs").VARIABLE] = file;
  env.NODE_OPTIONS = (env.NODE_OPTIONS || "").replace(env.TODO_LINT_NODE_OPTION, "").trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  delete env.TODO_LINT_REPORTS;
}

const count = (args, option) => args.filter((arg) => arg.split("=")[0] === option).length;

// Adds options after the user's own, in place of any --bail.
function addOptions(...options) {
  const { argv } = process;
  const bail = argv.findIndex((arg) => /^(-b|--bail)(=|$)/.test(arg));
  if (bail > 1) argv.splice(bail, !argv[bail].includes("=") && /^\d+$/.test(argv[bail + 1]) ? 2 : 1);
  argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...options);
}

// Node.js has read its own options by now, so it is started again with one more reporter.
function restartNode() {
  const given = [...(process.env.NODE_OPTIONS || "").split(/\s+/), ...process.execArgv];
  const options = [];
  if (!count(given, "--test-reporter")) {
    const isSpec = process.stdout.isTTY || parseInt(process.versions.node, 10) >= 23;
    options.push(`--test-reporter=${isSpec ? "spec" : "tap"}`);
  }
  if (!count(given, "--test-reporter-destination")) options.push("--test-reporter-destination=stdout");
  const { VARIABLE } = require("./events.cjs");
  options.push(`--test-reporter=${url.pathToFileURL(probe("node.mjs"))}`);
  options.push(`--test-reporter-destination=${process.env[VARIABLE]}`);
  delete process.env[VARIABLE];
  const args = [...process.execArgv, ...options, ...process.argv.slice(1)];
  const { status } = require("child_process").spawnSync(process.execPath, args, { stdio: "inherit" });
  process.exit(status === null ? 1 : status);
}

const ADJUST = {
  jest() {
    process.todoLintArgs = process.argv.slice(1); // for the probe to find the processor that it displaces
    addOptions("--bail=0", "--testLocationInResults", `--testResultsProcessor=${probe("jest.cjs")}`);
  },
  vitest() {
    const shown = count(process.argv, "--reporter") ? [] : ["--reporter=default"];
    process.todoLintDisplacesReporters = shown.length > 0;
    addOptions("--bail=0", ...shown, `--reporter=${probe("vitest.mjs")}`);
  },
  mocha: () => addOptions("--no-bail", `--require=${probe("mocha.cjs")}`),
  node: restartNode,
};

const runner = fs.existsSync(process.env.TODO_LINT_REPORTS || "") && whichRunner();
if (runner) {
  claim(runner);
  ADJUST[runner]();
}
