#!/usr/bin/env bash
# Make's shell. It runs a recipe's line with /bin/sh, as Make would, and puts record-program.sh before each program
# that the line starts by its path. A program whose output goes elsewhere is left alone: another command judges it.
[[ $# == 2 && $1 == -*c && -n ${FIXWRIGHT_REPORTS-} ]] || exec /bin/sh "$@"

statement=$'^(([^;&|"\'\\\\]|\\\\.|"([^"\\\\]|\\\\.)*"|\'[^\']*\')*)(;|&&|\\|\\||$)'
opening=$'^(([[:space:]]|\\\\\n|(do|then|else|if)[[:space:]]|[A-Za-z_][A-Za-z0-9_]*=[^[:space:]"\']*[[:space:]])*)(.*)'
program='^"?[[:alnum:]_.${}-]*/[^<>`()=[:space:]]+([[:space:]][^<>`()]*)?$'
rest=$2
line=
while [[ -n $rest && $rest =~ $statement ]]; do
  rest=${rest:${#BASH_REMATCH[0]}}
  text=${BASH_REMATCH[1]}
  operator=${BASH_REMATCH[4]}
  [[ $text =~ $opening ]]
  before=${BASH_REMATCH[1]}
  command=${BASH_REMATCH[4]}
  [[ ! $command =~ $program ]] || text="$before$BASH ${0%/*}/record-program.sh $command"
  line+=$text$operator
done
# A pattern of `case` may look like a path, and the words in a substitution are not commands of their own.
[[ ! $2 =~ (^|[[:space:]])case[[:space:]]|\$\(|\` ]] || exec /bin/sh "$@"
exec /bin/sh "$1" "$line$rest"
