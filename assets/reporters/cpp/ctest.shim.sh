# Has CTest write JUnit XML with each program's whole output, in which the program's own cases are found.
kept=()
folder=.
previous=
for argument; do
  case $argument in
    -N | --show-only* | --version | --help* | --print-labels | -S | --build-and-test) exec "$real" "$@" ;;
    --stop-on-failure) continue ;;
  esac
  [[ $previous != --test-dir ]] || folder=$argument
  previous=$argument
  kept+=("$argument")
done
# The option came with CMake 3.21.
[[ $("$real" --help) == *--output-junit* ]] || exec "$real" "$@"

# Catch2 and doctest name their passing cases only in XML. A program that gets arguments of its own is left alone.
while IFS= read -r -d '' list; do
  rewritten=
  changed=
  while IFS= read -r line; do
    if [[ $line =~ ^\ *add_test\([^\"]*\ \"([^\"]+)\"\)$ ]] && option=$("$BASH" "${shim%/*}/xml-option.sh" "${BASH_REMATCH[1]}"); then
      line="${line%)} $option)"
      changed=1
    fi
    rewritten+=$line$'\n'
  done <"$list"
  [[ -z $changed ]] || printf %s "$rewritten" >"$list"
done < <(find "$folder" -name CTestTestfile.cmake -print0)

unset FIXWRIGHT_REPORTS GTEST_FAIL_FAST
limit=$((16 * 1024 * 1024))
"$real" "${kept[@]}" --output-junit "$report.ctest" --test-output-size-passed $limit --test-output-size-failed $limit
status=$?
# CTest writes nothing when it finds no tests.
[[ -f $report.ctest ]] || exit $status
finish $status "$report.ctest"
