# Has `dotnet test` write a TRX file for each test project.
[[ ${1-} == test ]] || exec "$real" "$@"
shift
# Microsoft.Testing.Platform refuses VSTest's options.
folder=$PWD
while [[ -n $folder && ! -f $folder/global.json ]]; do folder=${folder%/*}; done
! grep -qs Microsoft.Testing.Platform "$folder/global.json" || exec "$real" test "$@"

# What follows `--` is for the test framework.
kept=()
while (($# > 0)) && [[ $1 != -- ]]; do
  case $1 in
    -t | --list-tests | -h | --help) exec "$real" test "${kept[@]}" "$@" ;;
    --results-directory) shift ;;
    --results-directory[=:]*) ;;
    *) kept+=("$1") ;;
  esac
  shift
done
results=$FIXWRIGHT_REPORTERS/trx-$$
unset FIXWRIGHT_REPORTS
"$real" test "${kept[@]}" --logger 'trx;LogFilePrefix=fixwright' --results-directory "$results" "$@"
status=$?
for file in "$results"/fixwright*.trx; do
  [[ ! -f $file ]] || mv "$file" "$report-${file##*/}"
done
exit $status
