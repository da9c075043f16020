# What MariaDB and MySQL have in common.

SERVER_OPTIONS=(
  --bind-address=127.0.0.1 --skip-name-resolve --max-connections=500 --performance-schema=OFF
  --character-set-server=utf8mb4 --default-time-zone=+00:00 --max-allowed-packet=64M
)
if is_durable; then
  SERVER_OPTIONS+=(--skip-log-bin --innodb-buffer-pool-size=1G)
else
  # Row logs as in production, but little memory and no waiting for the disk.
  SERVER_OPTIONS+=(
    --server-id=1 --log-bin=binlog --binlog-format=ROW --sync-binlog=0 --innodb-buffer-pool-size=256M
    --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 --innodb-flush-method=nosync --loose-debug-no-sync
  )
fi

# serve NAME DIR CLIENT SERVER [OPTION...]: starts a server on DIR/data and adds the account of the tests.
# A test with a server of its own may choose its port in DIR/port, and more options in DIR/options, one a line.
serve() {
  local name=$1 dir=$2 client=$3 server=$4 port password more=()
  shift 4
  if [[ -f $dir/port ]]; then port=$(<"$dir/port"); else port=$(free_port); fi
  if [[ -f $dir/options ]]; then mapfile -t more <"$dir/options"; fi
  password=$(openssl rand -hex 12)
  certificates "$dir"
  launch "$dir" server "$server" --no-defaults --user="$(id -un)" --datadir="$dir/data" --tmpdir="$dir" \
    --port="$port" --socket="$dir/socket" --ssl-cert="$dir/server.pem" --ssl-key="$dir/server.key" \
    --ssl-ca="$dir/ca.pem" "${SERVER_OPTIONS[@]}" "$@" "${more[@]}"
  local as_root=("$client" --no-defaults --socket="$dir/socket" --user=root)
  await "$dir" server "${as_root[@]}" --execute='SELECT 1'
  "${as_root[@]}" >&2 <<SQL
CREATE USER dagferry IDENTIFIED BY '$password';
GRANT ALL ON *.* TO dagferry WITH GRANT OPTION;
DROP USER IF EXISTS root@'127.0.0.1', root@'::1', root@localhost;
SQL
  publish "${name}_PORT" "$port"
  publish "${name}_PASSWORD" "$password"
  publish "${name}_CLIENT" "$client"
  publish "${name}_CA" "$dir/ca.pem"
}

stop() { halt "$1" server; }
