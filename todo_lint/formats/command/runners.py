"""The one table of known programs: what each is for, and the options that narrow or skip its tests."""

from __future__ import annotations

from itertools import pairwise

from todo_lint.formats.command.calls import Call, Segment, listed

TEST = "test"  # runs tests
SCRIPT = "script"  # runs whatever the project put under a name, which may be tests
CHECK = "check"  # lints, type-checks, builds or compares
LOOK = "look"  # only looks at files or text
HELPER = "helper"  # prepares or tidies, and proves nothing


class Runner:
    """What a known program is for, and its options that matter to a check."""

    __slots__ = ("filters", "idlers", "kind")

    def __init__(self, kind: str, filters: str = "", idlers: str = "") -> None:
        self.kind = kind
        self.filters = filters  # options that choose tests by name
        self.idlers = idlers  # options under which no test runs


# These mean the same to whichever runner a script hands them.
_FILTERS = "-k -run -t --filter --testNamePattern --test-name-pattern --grep"
_IDLERS = "--collect-only --collectonly --co --passWithNoTests --no-run --listTests -DskipTests"
_HELP = "--help --version"
_JS_FILTERS = "-t --testNamePattern --test-name-pattern -g --grep"

_PROJECT_SCRIPT = Runner(SCRIPT, "-k --filter")
CONFIGURED = Runner(SCRIPT, _FILTERS)  # one that the `runners` setting names
_NODE_TEST = Runner(TEST, "--test-name-pattern")

# The longest name wins: "cargo test" is found before "cargo".
_TABLE = {
    Runner(TEST, "-k", "--fixtures --markers --setup-only --setup-plan -h"): "pytest",
    Runner(TEST, "-k"): "unittest,manage.py test,django test,django-admin test,hatch test,rye test",
    Runner(TEST, _JS_FILTERS, "--showConfig"): "jest,react-scripts test,bun test",
    Runner(TEST, _JS_FILTERS): "vitest",
    Runner(TEST, "-g --grep -f --fgrep", "--dry-run"): "mocha,_mocha",
    Runner(TEST, "-g --grep", "--list --pass-with-no-tests"): "playwright test",
    Runner(TEST, "-m --match"): "ava",
    Runner(TEST, "-run --run -test.run", "-list -c -n"): "go test,gotestsum",
    Runner(TEST, "--focus -focus", "--dry-run"): "ginkgo",
    Runner(TEST, "-E", "--list"): "cargo test,cargo t,cargo nextest,cross test",
    Runner(TEST, "--filter", "-t --list-tests"): "dotnet test,dotnet vstest",
    Runner(TEST, "-e --example -E --example-matches -t --tag", "--dry-run"): "rspec",
    Runner(TEST, "-n --name"): "rails test,minitest",
    Runner(TEST, "--filter", "--list-tests"): "phpunit,pest,paratest,artisan test",
    Runner(TEST, "--filter", "--list-tests --count"): "deno test,swift test,jasmine,bats",
    Runner(TEST, "-n --name -N --plain-name"): "dart test,flutter test",
    Runner(TEST, "-R --tests-regex", "-N --show-only"): "ctest",
    Runner(TEST, "--test_filter"): "bazel test,bazelisk test",
    Runner(TEST): (
        "nose2,trial,behave,robot,doctest,tap,tape,uvu,karma,web-test-runner,qunit,cypress run,wdio,testcafe,"
        "cucumber,cucumber-js,ng test,behat,codecept,mix test,rebar3 eunit,rebar3 ct,gleam test,lein test,"
        "kaocha,stack test,cabal test,dune test,dune runtest,meson test,prove,busted,forge test,hardhat test,"
        "crystal spec,nimble test,terraform test,tofu test,helm unittest,molecule,shellspec,newman,hurl,k6,"
        "elm-test,Invoke-Pester"
    ),
    Runner(SCRIPT, "", "-Dmaven.test.skip -Dmaven.test.skip.exec"): "mvn",
    Runner(SCRIPT, "", "-m --dry-run --test-dry-run"): "gradle",
    Runner(SCRIPT, "", "-n --dry-run --just-print"): "make",
    Runner(SCRIPT, _JS_FILTERS, "--if-present"): "npm,pnpm,yarn,bun",
    Runner(SCRIPT, "", "--notest --install-only -l --list"): "tox,nox",
    Runner(SCRIPT): (
        "deno,turbo,nx,lerna,rush,gulp,grunt,rake,rails,composer,sbt,mill,ant,ninja,scons,invoke,poe,hatch,"
        "pdm,pixi,manage.py,django-admin,artisan,xcodebuild,fastlane,zig,bazel,bazelisk,buck2,pants,nix,"
        "clojure,Rscript,R,julia,pwsh,java,elixir,docker compose run,docker compose up,docker-compose run,"
        "docker-compose up,docker run,npm-run-all,run-s,run-p,concurrently,start-server-and-test"
    ),
    Runner(CHECK): (
        # Python
        "ruff,mypy,pyright,basedpyright,pyre,pyrefly,pytype,ty,pylint,flake8,pyflakes,pycodestyle,pydocstyle,"
        "black,isort,yapf,bandit,vulture,deptry,lint-imports,pip-audit,pip check,coverage,compileall,"
        "py_compile,uv,poetry,twine check,maturin,pyinstaller,sphinx-build,mkdocs,alembic check,pre-commit,"
        "prek,todo-lint,"
        # JavaScript
        "tsc,tsgo,vue-tsc,svelte-check,flow,eslint,prettier,biome,oxlint,stylelint,standard,xo,knip,publint,"
        "tsd,vite,webpack,rollup,esbuild,parcel,tsup,swc,babel,next,nuxt,nuxi,astro,ng,nest,react-scripts,"
        "expo,elm,docusaurus,storybook,typedoc,prisma validate,commitlint,hardhat,tslint,jshint,oxfmt,tsdown,"
        "rolldown,unbuild,attw,c8,nyc,"
        # Compiled languages
        "go,gofmt,gofumpt,goimports,golangci-lint,staticcheck,govulncheck,revive,cargo,cross,rustc,rustfmt,"
        "wasm-pack,dotnet,msbuild,javac,kotlinc,ktlint,detekt,checkstyle,scalafmt,lein,clj-kondo,cmake,meson,"
        "gcc,g++,cc,c++,clang,clang++,clang-tidy,clang-format,cppcheck,swift,swiftc,swiftlint,swiftformat,"
        "dart,flutter,mix,rebar3,gleam,stack,cabal,ghc,hlint,dune,crystal,nim,nimble,forge,"
        # Ruby, PHP and Lua
        "bundle,rubocop,standardrb,brakeman,srb,steep,gem build,jekyll,phpstan,psalm,phpcs,php-cs-fixer,pint,"
        "luacheck,stylua,"
        # Documents, configuration and infrastructure
        "shellcheck,shfmt,markdownlint,markdownlint-cli2,rumdl,mdformat,mdbook,hugo,vale,codespell,cspell,"
        "typos,lychee,yamllint,taplo,check-jsonschema,ajv,xmllint,spectral,redocly,sqlfluff,dbt,buf,protoc,"
        "actionlint,hadolint,ansible-lint,tflint,tfsec,checkov,trivy,semgrep,gitleaks,cfn-lint,kubeconform,"
        "conftest,opa,promtool,terraform validate,terraform fmt,terraform plan,tofu validate,tofu fmt,"
        "tofu plan,helm lint,helm template,kustomize build,cdk synth,docker build,docker buildx,"
        "docker compose build,docker compose config,docker-compose build,docker-compose config,diff,cmp,"
        "git diff,git fsck"
    ),
    Runner(LOOK): (
        "grep,egrep,fgrep,rg,ag,git grep,git ls-files,test,[,[[,cat,head,tail,wc,find,stat,file,ls,du,jq,yq,"
        "which,command,type,readlink"
    ),
    Runner(HELPER): (
        "cd,pushd,popd,pwd,echo,printf,true,:,false,exit,export,unset,set,source,.,trap,read,sleep,wait,kill,"
        "date,tee,sort,uniq,sed,awk,cut,tr,xargs,seq,nproc,basename,dirname,realpath,mktemp,mkdir,touch,cp,"
        "mv,ln,rm,chmod,tar,yes,ulimit,git status,git rev-parse,git log,git show,docker compose,"
        "docker-compose,terraform init,tofu init,nvm use,conda activate,wait-on"
    ),
}
RUNNERS = {name: runner for runner, names in _TABLE.items() for name in listed(names)}

_TEST_WORDS = listed("test,tests,check,verify,spec,e2e,coverage,pytest,jest,vitest,mocha")


def runner_of(segment: Segment) -> Runner | None:
    """What is known about the program behind a step's wrappers."""
    call, calls = segment.call, segment.calls
    if not calls:  # an assignment or a group
        return RUNNERS["set"]
    if call.is_interpreter and "--test" in call.args:
        return _NODE_TEST
    if len(calls) > 1 and calls[-2].program in ("source", "."):
        return RUNNERS["source"]
    for name in call.names:
        if name in RUNNERS:
            return RUNNERS[name]
    # Hatch and its like run the project's named scripts as well as programs.
    if any(each.is_interpreter or each.program in ("hatch", "pdm", "pixi", "coverage") for each in calls):
        return _PROJECT_SCRIPT
    return None


def runs_tests(call: Call, runner: Runner | None) -> bool:
    """Whether this is a test runner, or a script whose name says that it runs tests."""
    if runner is None or runner.kind != SCRIPT:
        return runner is not None and runner.kind == TEST
    names = call.typed if runner is _PROJECT_SCRIPT else " ".join([call.program, *call.operands()])
    words = "".join(char if char.isalnum() else " " for char in names).split()
    return call.program in ("tox", "nox") or any(
        word in _TEST_WORDS or word.endswith("Test") for word in words
    )


def name_filter(call: Call, runner: Runner) -> str:
    """The argument that chooses tests by name, if there is one."""
    if not runs_tests(call, runner):
        return ""
    if runner.kind == SCRIPT and "--" in call.args:
        handed_on = call.args[call.args.index("--") :]
        options = [arg.partition("=")[0] for arg in handed_on]
        if option := next((option for option in options if option in _FILTERS.split()), ""):
            return option
    if "cargo test" in call.names:  # its bare operand is a part of a name
        return " ".join(call.operands()[1:])
    if "-k" in runner.filters.split() and any(_is_cluster_with_k(arg) for arg in call.args):
        return "-k"
    return call.option(runner.filters)


def _is_cluster_with_k(arg: str) -> bool:
    return arg.startswith("-") and arg[1:].lstrip("qvxsl").startswith("k")


def idle_option(call: Call, runner: Runner | None) -> str:
    """The option under which no test runs, if there is one."""
    if runner is None:
        return call.option(_IDLERS)
    if runner.kind not in (TEST, SCRIPT):
        return ""
    if call.program == "gradle":
        for option, task in pairwise(call.args):
            if option in ("-x", "--exclude-task") and task.lstrip(":") == "test":
                return f"{option} {task}"
    return call.option(f"{_IDLERS} {runner.idlers} {_HELP if runner.kind == TEST else ''}")
