# Runs one of cargo's test programs, narrowed to the selected tests. First it prints which file each test is in:
#   fixwright: file PATH<TAB>NAME
# The line without a name has the file of all other tests.
reporters=${0%/*/*}
# The tests may start cargo themselves.
unset "$1"
[[ -z ${FIXWRIGHT_RUSTDOC-} ]] || export RUSTDOC=$FIXWRIGHT_RUSTDOC
shift
program=$1
[[ $program =~ -[0-9a-f]{16}$ && -f $program.d ]] || exec "$@"
shift

# The compiler lists the program's sources, the crate's root first, from the workspace's folder.
root=$(sed -n '/^[^#].*:$/{s/:$//; s/\\ / /g; p; q;}' "$program.d")
top=${CARGO_MANIFEST_DIR-}
while [[ -n $top && ! -f $top/$root ]]; do top=${top%/*}; done
[[ $root != /* && -n $top ]] || exec "$program" "$@"
printf 'fixwright: file %s\t\n' "$top/$root"

# A program with a harness of its own would take --list for a run, so it counts as one test.
names=
if ! grep -qa __RUST_TEST_INVOKE "$program" || ! names=$("$program" "$@" --list --format terse 2>/dev/null); then
  [[ ! -f $reporters/selection ]] || grep -qxF "$top/$root" "$reporters/selection" || exit 0
  ! grep -qsxF "$top/$root" "$reporters/excluded" || exit 0
  exec "$program" "$@"
fi

chosen=()
leaves_out=
while IFS=$'\t' read -r is_chosen file name; do
  [[ $file == "$top/$root" ]] || printf 'fixwright: file %s\t%s\n' "$file" "$name"
  if ((is_chosen)); then chosen+=("$name"); else leaves_out=1; fi
done < <(awk -v top="$top/" -v root="$root" -v reporters="$reporters/" -v sources="$program.d" '
  BEGIN {
    while ((getline line <sources) > 0) if (sub(/:$/, "", line)) { gsub(/\\ /, " ", line); is_source[line] }
    while ((getline line <(reporters "selection")) > 0) { has_selection = 1; selected[line] }
    while ((getline line <(reporters "excluded")) > 0) excluded[line]
    while ((getline line <(reporters "tests")) > 0) {
      has_names = split(line, fields, "\t")
      gsub(/.* › | #[0-9]+$/, "", fields[2])
      named[fields[3], fields[2]]
    }
  }
  sub(/: (test|bench|benchmark)$/, "") {
    # A test is in the file of its innermost module that has one.
    file = path = root
    sub(/[^\/]*$/, "", path)
    depth = split($0, modules, "::")
    for (i = 1; i < depth; i++) {
      sub(/^r#/, "", modules[i])
      path = path modules[i]
      if ((path ".rs") in is_source) file = path ".rs"
      path = path "/"
      if ((path "mod.rs") in is_source) file = path "mod.rs"
    }
    file = top file
    is_chosen = (!has_selection || file in selected) && !(file in excluded) && (!has_names || (file, $0) in named)
    printf "%d\t%s\t%s\n", is_chosen, file, $0
  }' <<<"$names")
[[ -n $leaves_out ]] || exec "$program" "$@"
((${#chosen[@]} > 0)) || exit 0

# The list has had the command's own filters applied, and they would mean something else beside --exact.
options=()
while (($# > 0)); do
  case $1 in
    --skip) shift ;;
    --exact | --skip=*) ;;
    --test-threads | --color | --logfile | --shuffle-seed | -Z) options+=("$1" "$2") && shift ;;
    -*) options+=("$1") ;;
  esac
  shift
done
exec "$program" "${options[@]}" --exact "${chosen[@]}"
