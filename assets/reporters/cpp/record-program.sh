# Runs a program for Make. Of a compiled test program, it keeps the name, the output and the exit code.
[[ -n ${FIXWRIGHT_REPORTS-} && -f $1 && ! -L $1 && $(head -c 4 "$1" | tr -d '\0') == $'\x7fELF' ]] || exec "$@"
path=$(realpath --no-symlinks "$1")
[[ $path != /usr/* && $path != /bin/* ]] || exec "$@"
option=$("$BASH" "${0%/*}/xml-option.sh" "$1")
[[ -n $option || ${1,,} =~ test|spec|check|unit ]] || exec "$@"

report=$FIXWRIGHT_REPORTS/$(date +%s%3N)-$$.make
printf '%s\n' "$path${2+ ${*:2}}" >"$report"
unset FIXWRIGHT_REPORTS GTEST_FAIL_FAST
# A program that gets arguments of its own gets no other.
(($# > 1)) || set -- "$1" $option
"$@" >>"$report" 2>&1
status=$?
tail -n +2 "$report"
if grep -qaE '^1\.\.[0-9]+' "$report"; then
  # TAP names each test, and is read from the command's output when there is no report.
  rm "$report"
else
  printf '\nfixwright: exit %s\n' $status >>"$report"
fi
exit $status
