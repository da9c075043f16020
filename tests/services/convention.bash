# What the scripts in this folder share. Each executable here is one service, and answers:
#
#   install     fetches what is missing, or names it and fails; quick when nothing is
#   start DIR   starts on free loopback ports, keeps its files in DIR, returns once it answers,
#               and prints only `export DAGFERRY_TEST_*` lines on standard output
#   stop DIR    stops whatever `start` began, even if that failed half way
#
# A script sources this file, defines `install`, `start` and `stop`, and ends with `dispatch "$@"`.
# A suite names the services that it needs in its file `services`.

set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

SERVICES=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# Downloads are kept here, between runs and outside the checkout.
CACHE=${DAGFERRY_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dagferry-tests}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Benchmarks set DAGFERRY_TEST_DURABLE=1, for servers that wait for the disk as they do in production.
is_durable() { [[ ${DAGFERRY_TEST_DURABLE:-} == 1 ]]; }

has() { command -v "$1" >/dev/null; }

# Holds a lock until the calling shell ends, since services install side by side.
lock() {
  mkdir -p "$CACHE"
  exec 9>"$CACHE/$1.lock"
  flock 9
}

# debian_packages PACKAGE...
debian_packages() (
  local package missing=() as_root=()
  has apt-get || die "please install the equivalent of Debian's $*"
  lock apt
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *' installed' ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo -n)
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"; } >&2 ||
    die "cannot install; please run: sudo apt-get install ${missing[*]}"
)

# conda_packages NAME SPEC...: installs into $CACHE/NAME.
conda_packages() (
  local prefix=$CACHE/$1
  shift
  lock conda
  [[ $(cat "$prefix/.installed" 2>/dev/null) != "$*" ]] || return 0
  python_packages rattler py-rattler==0.30.0
  rm -rf "$prefix"
  "$CACHE/rattler/bin/python" "$SERVICES/conda_install.py" "$prefix" "$@" >&2 ||
    die "cannot install $* from conda-forge"
  echo "$*" >"$prefix/.installed"
)

# python_packages NAME SPEC...: installs into the virtual environment $CACHE/NAME.
python_packages() (
  local prefix=$CACHE/$1
  shift
  python3 -c 'import ensurepip' 2>/dev/null || debian_packages python3 python3-venv
  lock "${prefix##*/}"
  [[ $(cat "$prefix/.installed" 2>/dev/null) != "$*" ]] || return 0
  { python3 -m venv --clear "$prefix" &&
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@"; } >&2 ||
    die "cannot install $* from PyPI"
  echo "$*" >"$prefix/.installed"
)

# Prints a port that nothing listens on. It lies below the range from which the kernel gives ports
# to outgoing connections, so none of those can take it before the server does.
free_port() {
  local port
  while port=$((20000 + RANDOM % 12000)); (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
  echo "$port"
}

# launch DIR NAME COMMAND...: runs a server in its own session, logging to DIR/NAME.log.
launch() {
  local files=$1/$2
  shift 2
  setsid "$@" </dev/null >"$files.log" 2>&1 &
  echo $! >"$files.pid"
}

# A process that has ended but has not been reaped still takes signals, so ask for its state.
is_alive() { [[ $(cat "/proc/$1/stat" 2>/dev/null) == *') '[^Z]' '* ]]; }

# await DIR NAME COMMAND...: waits until COMMAND succeeds; fails with the log if the server ends first.
await() {
  local files=$1/$2 deadline=$((SECONDS + 600))
  shift 2
  until "$@" >/dev/null 2>&1; do
    if ! is_alive "$(<"$files.pid")" || ((SECONDS > deadline)); then
      tail -n 40 "$files.log" >&2
      die "${files##*/} did not start"
    fi
    sleep 0.3
  done
}

# halt DIR NAME [SIGNAL]: ends what `launch` began. Test data is thrown away, so KILL is the default.
halt() {
  local pid
  pid=$(cat "$1/$2.pid" 2>/dev/null) || return 0
  kill "-${3:-KILL}" -- "-$pid" 2>/dev/null || true
  while is_alive "$pid"; do sleep 0.1; done
  rm -f "$1/$2.pid"
}

# certificates DIR: makes ca.pem, and server.pem and server.key for 127.0.0.1.
certificates() {
  local request=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
  "${request[@]}" -subj '/CN=dagferry test authority' -keyout "$1/ca.key" -out "$1/ca.pem" 2>/dev/null
  "${request[@]}" -subj /CN=127.0.0.1 -CA "$1/ca.pem" -CAkey "$1/ca.key" \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
    -keyout "$1/server.key" -out "$1/server.pem" 2>/dev/null
}

# publish NAME VALUE: prints the line that sets DAGFERRY_TEST_NAME.
publish() { printf 'export DAGFERRY_TEST_%s=%q\n' "$1" "$2"; }

# For services that only install something.
start() { :; }
stop() { :; }

dispatch() {
  case "${1:-}:$#" in
    install:1) install ;;
    start:2) mkdir -p "$2" && start "$(realpath "$2")" ;;
    stop:2) stop "$(realpath -m "$2")" ;;
    *) die "usage: $0 install | start DIR | stop DIR" ;;
  esac
}
