# Where there is C or C++, has Make run its recipes through make-shell.sh. A Makefile that sets SHELL keeps its own.
shell=${shim%/*}/make-shell.sh
sources=$(find . -maxdepth 4 -name node_modules -prune -o -regex '.*\.\(c\|cc\|cpp\|cxx\)' -print -quit 2>/dev/null)
[[ -n $sources && $shell != *[[:space:]\$\#\']* ]] || exec "$real" "$@"
chmod +x "$shell"
exec "$real" --eval "SHELL := $shell" "$@"
