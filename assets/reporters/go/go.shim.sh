# Keeps the JSON of `go test`, which is never answered from Go's cache of results.
[[ ${1-} == test ]] || exec "$real" "$@"
shift
# People, and scripts that read the output, still get text unless they asked for JSON.
kept=()
show=(sed -E -e '/^\{/{s/.*"Output":"(([^"\\]|\\.)*)\\n".*/\1/;t' -e 'd;}')
for argument; do
  case $argument in
    -failfast | --failfast | -failfast=*) ;;
    -json | --json) show=(cat) ;;
    *) kept+=("$argument") ;;
  esac
done

selected_names() {
  if [[ -f $FIXWRIGHT_REPORTERS/tests ]]; then
    # A subtest runs with all of its test.
    cut -f2 "$FIXWRIGHT_REPORTERS/tests" | sed -E 's/.* › //; s/[/ ].*//'
    return
  fi
  while IFS= read -r file; do
    [[ $file == *_test.go && -f $file ]] && sed -nE 's/^func ((Test|Example|Fuzz)[^(]*)\(.*/\1/p' "$file"
  done <"$FIXWRIGHT_REPORTERS/selection"
}

if [[ -f $FIXWRIGHT_REPORTERS/selection || -f $FIXWRIGHT_REPORTERS/tests ]]; then
  # A -run of the command's own comes later, and wins.
  kept=(-run "^($(selected_names | paste -sd'|'))\$" "${kept[@]}")
fi
unset FIXWRIGHT_REPORTS
"$real" test -json -count=1 "${kept[@]}" | tee "$report.go" | "${show[@]}"
finish "${PIPESTATUS[0]}" "$report.go"
