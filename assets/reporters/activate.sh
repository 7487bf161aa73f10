# Sourced before the test command, which then runs as it was written.
#
# A runner reports only while FIXWRIGHT_REPORTS is set, and unsets it for as long as its tests run.
# So a runner that a test starts is left alone.
#
# Files here may narrow the run. Their paths are absolute, and a runner that cannot be narrowed so far runs more.
#   selection  The only test files to run.
#   tests      The only tests of those files to run. A line has its title within the file, its name and its file, with tabs between.
#   excluded   Test files to leave out.
FIXWRIGHT_REPORTERS=${BASH_SOURCE[0]%/*}
export FIXWRIGHT_REPORTERS FIXWRIGHT_REPORTS=$FIXWRIGHT_REPORTERS/reports
mkdir -p "$FIXWRIGHT_REPORTS" "$FIXWRIGHT_REPORTERS/bin"

# An ecosystem's folder may hold an activate.sh of its own, and a TOOL.shim.sh that stands in for that tool.
fixwright_tools=(node python python3 pytest py.test coverage uv poetry)
for fixwright_tool in "$FIXWRIGHT_REPORTERS"/*/*.shim.sh; do
  fixwright_tool=${fixwright_tool##*/}
  fixwright_tools+=("${fixwright_tool%.shim.sh}")
done
for fixwright_script in "$FIXWRIGHT_REPORTERS"/*/activate.sh; do
  . "$fixwright_script"
done

fixwright_shims=()
for fixwright_tool in "${fixwright_tools[@]}"; do
  if type -P "$fixwright_tool" >/dev/null; then
    fixwright_shims+=("$FIXWRIGHT_REPORTERS/bin/$fixwright_tool")
  fi
done
# Copies take two processes in all, where links would take one each.
if ((${#fixwright_shims[@]} > 0)); then
  tee "${fixwright_shims[@]}" <"$FIXWRIGHT_REPORTERS/shim.sh" >/dev/null
  chmod +x "${fixwright_shims[@]}"
fi
unset fixwright_tool fixwright_tools fixwright_script fixwright_shims

export PATH=$FIXWRIGHT_REPORTERS/bin:$PATH
export PYTHONPATH=$FIXWRIGHT_REPORTERS/python${PYTHONPATH:+:$PYTHONPATH}
export NODE_OPTIONS="--require \"$FIXWRIGHT_REPORTERS/node/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
