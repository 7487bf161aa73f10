# Keeps the output of `cargo test`, whose test programs start through run-program.sh and whose doctests through rustdoc.sh.
leading=()
kept=()
command=
has_targets=
for argument; do
  case $argument in
    # These hide the tests' names, or mix the tests' own output into them.
    -q | --quiet | --nocapture | --no-capture | --no-fail-fast) continue ;;
    --no-run | --list) exec "$real" "$@" ;;
    --lib | --doc | --all-targets | --bin* | --example* | --bench* | --test | --test=* | --tests) has_targets=1 ;;
  esac
  if [[ -n $command ]]; then kept+=("$argument"); else leading+=("$argument"); fi
  [[ -n $command || $argument == [-+]* ]] || command=$argument
done
[[ $command == test || $command == t ]] || exec "$real" "$@"

has_own_runner() {
  local folder=$PWD configs=("${CARGO_HOME:-$HOME/.cargo}"/config{,.toml})
  while [[ -n $folder ]]; do
    configs+=("$folder"/.cargo/config{,.toml})
    folder=${folder%/*}
  done
  [[ -n ${!1-} || $* == *runner\ =* || $* == *runner=* ]] && return
  # A runner for a platform that is named outright, and is not this one, is not in the way.
  cat "${configs[@]}" 2>/dev/null | awk -v host="$host" '
    /^ *\[/ { table = $0 }
    /runner *=/ && (index(table $0, host) || (table $0) ~ /cfg\(/) { found = 1 }
    END { exit !found }'
}

# Prints the options for the targets that hold the named tests, so that no other is compiled. Nothing if one is unknown.
targets_of_tests() {
  cut -f2 "$FIXWRIGHT_REPORTERS/tests" | awk '
    / \(doc\) › / { options["--doc"]; next }
    { others = 1 }
    / \(src\/lib\.rs\) › / { options["--lib"]; next }
    / \(src\/(main\.rs|bin\/[^)]*)\) › / { options["--bins"]; next }
    match($0, /tests\/[A-Za-z0-9_-]+(\/main)?\.rs › /) {
      split(substr($0, RSTART), parts, /[\/.]/)
      options["--test=" parts[2]]
      next
    }
    { unknown = 1 }
    END { if (!unknown && !(others && "--doc" in options)) for (option in options) print option }'
}

run_tests() {
  "$real" "${leading[@]}" --no-fail-fast "$@" "${kept[@]}" 2>&1 | tee "$report.cargo" |
    grep -av --line-buffered '^fixwright: file '
  status=${PIPESTATUS[0]}
}

unset FIXWRIGHT_REPORTS RUST_TEST_NOCAPTURE
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false
host=$(rustc -vV 2>/dev/null | sed -n 's/^host: //p')
variable=CARGO_TARGET_$(tr 'a-z.-' 'A-Z__' <<<"$host")_RUNNER
targets=()
# Cargo splits the variable at spaces.
if [[ -n $host && $BASH$shim != *[[:space:]]* ]] && ! has_own_runner "$variable" "$@"; then
  export "$variable=$BASH ${shim%/*}/run-program.sh $variable"
  if [[ -f $FIXWRIGHT_REPORTERS/selection || -f $FIXWRIGHT_REPORTERS/excluded ]]; then
    chmod +x "${shim%/*}/rustdoc.sh"
    export FIXWRIGHT_RUSTDOC=${RUSTDOC:-rustdoc} RUSTDOC=${shim%/*}/rustdoc.sh
  fi
  [[ -n $has_targets || ! -f $FIXWRIGHT_REPORTERS/tests ]] || targets=($(targets_of_tests))
fi
run_tests "${targets[@]}"
# A target need not be named after its file.
if ((${#targets[@]} > 0)) && grep -qE '^error: (no .*target|target .* requires the features)' "$report.cargo"; then
  run_tests
fi
finish "$status" "$report.cargo"
