# One module's failing test must not hide the modules that depend on it.
export MAVEN_OPTS="${MAVEN_OPTS:+$MAVEN_OPTS }-Dmaven.test.failure.ignore=true"

# Prints Surefire's filter for one file. Its tests are named only if each is a plain method of the file's own class.
fixwright_filter_of() {
  local class=${1##*/} title name file methods=
  class=${class%.*}
  [[ ! -f $FIXWRIGHT_REPORTERS/tests ]] || while IFS=$'\t' read -r title name file; do
    [[ $file == "$1" ]] || continue
    if [[ $name =~ (^|[. ])"$class"\ ›\ ([A-Za-z0-9_]+)$ ]] && grep -qsF " ${BASH_REMATCH[2]}(" "$1"; then
      methods+=+${BASH_REMATCH[2]}
    else
      methods=
      break
    fi
  done <"$FIXWRIGHT_REPORTERS/tests"
  if [[ -n $methods ]]; then echo "$class#${methods#+}"; else echo "$class,$class\$*"; fi
}

if [[ -f $FIXWRIGHT_REPORTERS/selection ]]; then
  fixwright_filters=$(grep -E '/(Test\w*|\w*Tests?|\w*TestCase)\.(java|kt|groovy|scala)$' "$FIXWRIGHT_REPORTERS/selection" |
    while IFS= read -r file; do fixwright_filter_of "$file"; done | paste -sd,)
  MAVEN_OPTS+=" -Dtest=${fixwright_filters:-NoSuchTest} -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
fi
unset fixwright_filters fixwright_filter_of
