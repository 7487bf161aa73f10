# Makes CrossHair available in lib/ beside this file, a folder that is on nobody's import path.
# On failure, the last line of the output gives the reason.
set -e
directory=${0%/*}
preinstalled=/opt/crosshair

fail() {
  echo "$1" >&2
  exit 1
}

[[ ! -e $directory/lib ]] || exit 0

command -v python3 >/dev/null || fail 'There is no python3 on the PATH.'
python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' ||
  fail "CrossHair needs Python 3.9 or later, and the project has $(python3 --version)."

if [[ -d $preinstalled ]]; then
  version=$(sed -n 's/^crosshair-tool==//p' "$directory/requirements.txt")
  [[ -d $preinstalled/crosshair_tool-$version.dist-info ]] || fail "$preinstalled does not hold CrossHair $version."
  ln -s "$preinstalled" "$directory/lib"
  exit 0
fi

python=$(python3 -c 'import sys; print(sys.executable)')
# From here on, no module of the project can stand in for one of pip's.
cd "$directory"
if ! "$python" -m pip --version >/dev/null 2>&1; then
  "$python" -m venv pip-venv >/dev/null 2>&1 || fail "The project's Python has neither pip nor venv."
  python=pip-venv/bin/python
fi

# The project's mirror applies, but not its rules for its own dependencies.
unset PIP_CONSTRAINT PIP_REQUIRE_HASHES PIP_REQUIRE_VIRTUALENV PIP_NO_BINARY PIP_PREFIX
rm -rf partial
if ! "$python" -m pip install --quiet --no-deps --only-binary :all: --no-user --no-cache-dir --no-compile \
  --retries 1 --timeout 20 --target partial --requirement requirements.txt 2>pip.log; then
  fail "pip could not fetch it, so the package index may be out of reach. $(grep . pip.log | tail -n 1)"
fi
mv partial lib
