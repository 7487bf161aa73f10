# Runs one of Meson's test programs. A program that gets arguments of its own is left alone.
if (($# == 1)) && option=$("$BASH" "${0%/*}/xml-option.sh" "$1"); then
  exec "$1" "$option"
fi
exec "$@"
