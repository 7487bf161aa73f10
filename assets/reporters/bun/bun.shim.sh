# Keeps the folder, the output and the JUnit XML of `bun test`.
[[ ${1-} == test ]] || exec "$real" "$@"
shift
kept=()
previous=
for argument; do
  case $argument in
    --bail | --bail=* | --watch | --reporter | --reporter=* | --reporter-outfile | --reporter-outfile=*) ;;
    *) [[ $previous == --reporter || $previous == --reporter-outfile || ($previous == --bail && $argument =~ ^[0-9]+$) ]] || kept+=("$argument") ;;
  esac
  previous=$argument
done
xml=$FIXWRIGHT_REPORTERS/bun-$$.xml
unset FIXWRIGHT_REPORTS FORCE_COLOR
pwd >"$report.bun"
NO_COLOR=1 "$real" test --reporter=junit --reporter-outfile="$xml" "${kept[@]}" 2>&1 | tee -a "$report.bun"
status=${PIPESTATUS[0]}
if [[ -f $xml ]]; then
  { printf '\nfixwright: junit\n' && cat "$xml"; } >>"$report.bun"
elif ! grep -q '^# Unhandled error' "$report.bun"; then
  # Bun found no tests, or is too old to write the XML.
  rm "$report.bun"
fi
exit "$status"
