#!/usr/bin/env bash
# Stands in for rustdoc in a narrowed run. A doctest is named `FILE - ITEM (line N)`, and a filter matches any part of that.
reporters=${0%/*/*}
[[ " $* " == *' --test '* ]] || exec "$FIXWRIGHT_RUSTDOC" "$@"

# Prints the listed files that are in this package, as the names have them. Rustdoc splits a filter at spaces.
own_files() {
  local file
  while IFS= read -r file; do
    [[ $file != "$CARGO_MANIFEST_DIR"/* || ${file#"$PWD"/} == *[[:space:]]* ]] || printf '%s\n' "${file#"$PWD"/}"
  done <"$reporters/$1"
}

filters=()
if [[ -f $reporters/excluded ]]; then
  while IFS= read -r file; do filters+=(--test-args "--skip $file"); done < <(own_files excluded)
fi
if [[ -f $reporters/selection ]]; then
  if [[ -f $reporters/tests ]]; then
    words=$(awk -F'\t' -v package="$CARGO_MANIFEST_DIR/" '
      index($3, package) == 1 && sub(/.* \(doc\) › /, "", $2) {
        sub(/ #[0-9]+$/, "", $2)
        print (split($2, parts, " ") > 2 ? parts[3] : parts[1])
      }' "$reporters/tests")
  else
    words=$(own_files selection)
  fi
  [[ -n $words ]] || exit 0
  # Another filter would widen one of the command's own.
  [[ " $* " =~ \ --test-args\ [^-] && ! " $* " =~ \ --test-args\ --(skip|test-threads)\  ]] ||
    filters+=(--test-args "${words//$'\n'/ }")
fi
exec "$FIXWRIGHT_RUSTDOC" "$@" "${filters[@]}"
