# Keeps the log of `meson test`, which holds each program's result and output.
[[ ${1-} == test ]] || exec "$real" "$@"
shift
kept=()
folder=.
previous=
wrapper=(--wrapper "bash '${shim%/*}/run-program.sh'")
for argument; do
  case $argument in
    --list | --help | -h) exec "$real" test "$@" ;;
    # Meson refuses a second wrapper, which a setup may bring.
    --setup* | --wrap* | --gdb) wrapper=() ;;
    -C?*) folder=${argument#-C} ;;
  esac
  [[ $previous != -C ]] || folder=$argument
  [[ $argument == --maxfail* || $previous == --maxfail ]] || kept+=("$argument")
  previous=$argument
done
! grep -rqs --include=meson.build exe_wrapper . || wrapper=()

unset FIXWRIGHT_REPORTS GTEST_FAIL_FAST
"$real" test "${wrapper[@]}" "${kept[@]}" --logbase "fixwright-$$"
status=$?
logs=("$folder/meson-logs/fixwright-$$"*.json)
[[ -s ${logs[0]} ]] || exit $status
cat "${logs[@]}" >"$report.meson"
finish $status "$report.meson"
