# shellcheck shell=bash
# Gives an image the sandbox's user and directories. It runs once per image, as a root that can only change
# files, with no network and before any repository is present.
set -eu
name=$1 id=$2 home=$3
shift 2

if ! command -v git >/dev/null; then
  echo 'git is not installed' >&2
  exit 1
fi

add_entry() {
  local file=$1 entry=$2
  grep -qs "^[^:]*:[^:]*:$id:" "$file" || printf '%s\n' "$entry" >>"$file"
}
add_entry /etc/passwd "$name:x:$id:$id::$home:$BASH"
add_entry /etc/group "$name:x:$id:"

mkdir -p "$@" "$home/.local/bin" /tmp
chmod 1777 /tmp
for directory; do
  chown -hR "$id:$id" "$directory/."
done

# The official Python images come without bytecode. The sandbox's user cannot write any there, so every run would
# compile the standard library again.
python3 -I -B - <<'PYTHON' >/dev/null 2>&1 || true
import compileall, os, re
if not os.path.exists(compileall.__cached__):
    skipped = re.compile("/(site-packages|dist-packages|tests?|idlelib|lib2to3|tkinter|turtledemo|pydoc_data)/")
    compileall.compile_dir(os.path.dirname(os.__file__), rx=skipped, quiet=2)
PYTHON

# Podman gives a container without a network no resolv.conf, so the image's own must name the relay.
echo 'nameserver 127.0.0.1' >/etc/resolv.conf || true

# Images made for root often keep their toolchain in its home.
[[ ! -d /root ]] || chmod o+x /root
