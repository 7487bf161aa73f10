#!/usr/bin/env bash
# Stands in on PATH for the tool that it is named after, and has that tool report test by test.
tool=${0##*/}
here=${0%/*}

# Only what follows this directory on PATH is searched, so that two wrappers cannot call each other.
search=:$PATH:
search=${search##*":$here:"}
real=${FIXWRIGHT_REAL_TOOL:-$(PATH=${search%:} type -P "$tool")}
unset FIXWRIGHT_REAL_TOOL
if [[ -z $real || $real -ef $0 ]]; then
  echo "$tool: command not found" >&2
  exit 127
fi
[[ -n ${FIXWRIGHT_REPORTS-} ]] || exec "$real" "$@"
report=$FIXWRIGHT_REPORTS/$(date +%s%3N)-$$

run_node() {
  local preload=$FIXWRIGHT_REPORTERS/node/preload.cjs argument testing='' reporters=0 destinations=0
  [[ ${NODE_OPTIONS-} == *"$preload"* ]] || export NODE_OPTIONS="--require \"$preload\" ${NODE_OPTIONS-}"
  for argument in "$@" $NODE_OPTIONS; do
    case $argument in
      --test) testing=1 ;;
      --test-reporter | --test-reporter=*) ((reporters += 1)) ;;
      --test-reporter-destination*) ((destinations += 1)) ;;
    esac
  done
  # Reporters came with 18.15 and 19.6. Asking for the version is ten times quicker than asking for help.
  [[ -n $testing && $("$real" --version) =~ ^v([2-9][0-9]\.|19\.[6-9]|18\.(1[5-9]|2[0-9])) ]] || exec "$real" "$@"

  # Node wants as many destinations as reporters. Ours prints nothing.
  local added=(--test-reporter="$FIXWRIGHT_REPORTERS/node/node-test.cjs" --test-reporter-destination=stdout)
  ((reporters > 0)) || added+=(--test-reporter=spec)
  ((destinations > 0)) || added+=(--test-reporter-destination=stdout)
  if [[ -f $FIXWRIGHT_REPORTERS/tests ]]; then
    # Every version matches a test's own title, which is the last part of its name.
    # A title comes without a closing number such as " #2", which may be its own.
    added+=("--test-name-pattern=^($(sed -E 's/\t.*//; s/.* › //; s/[][\\^$.*+?(){}|]/\\&/g' "$FIXWRIGHT_REPORTERS/tests" | paste -sd'|'))( #[0-9]+)?\$")
  fi
  exec "$real" "${added[@]}" "$@"
}

# A report without this last line was cut short.
finish() {
  (($1 > 128)) || printf '\nfixwright: exit %s\n' "$1" >>"$2"
  exit "$1"
}

# An ecosystem's own shim has `real`, `report` and `finish`, and never returns.
for shim in "$FIXWRIGHT_REPORTERS"/*/"$tool.shim.sh"; do
  [[ ! -f $shim ]] || . "$shim"
done

case $tool in
  node) run_node "$@" ;;
  *)
    hooks=$FIXWRIGHT_REPORTERS/python
    [[ :${PYTHONPATH-}: == *":$hooks:"* ]] || export PYTHONPATH=$hooks${PYTHONPATH:+:$PYTHONPATH}
    exec "$real" "$@"
    ;;
esac
