# RUBYOPT cannot hold a path with a space, so the reporter is found through RUBYLIB.
export RUBYLIB=${RUBYLIB:+$RUBYLIB:}$FIXWRIGHT_REPORTERS/ruby
if [[ $FIXWRIGHT_REPORTERS == *[[:space:]]* ]]; then
  export RUBYOPT="${RUBYOPT-} -rfixwright_report"
else
  # A full path still loads after a command has replaced RUBYLIB.
  export RUBYOPT="${RUBYOPT-} -r$FIXWRIGHT_REPORTERS/ruby/fixwright_report"
fi
