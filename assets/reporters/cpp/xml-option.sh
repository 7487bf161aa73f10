# Prints the option that makes a Catch2 or doctest program write XML, the only form that names its passing cases.
# Fails for any other file.
[[ -f $1 && -x $1 ]] || exit 1
if grep -qaE 'list all/matching test cases|libCatch2Maind?\.so' "$1"; then
  echo --reporter=xml
elif grep -qa 'doctest version is' "$1"; then
  echo --reporters=xml
else
  exit 1
fi
