# Starts and ends the cluster's hosts.

# They lie below the caller's own cgroups, so that the caller's limits hold for the cluster too.
choose_cgroups() {
  awk -F: -v name="dagferry-cluster-$(cksum <<<"$DIR" | cut -d' ' -f1)" \
    '$2 { sub(/^name=/, "", $2); print "/sys/fs/cgroup/" $2 $3 "/" name }' /proc/self/cgroup >"$STATE/cgroups"
}

# Moves this process into a host's cgroup, in every hierarchy.
join_cgroups() {
  local top group file
  while read -r top; do
    for group in "$top" "$top/$1"; do
      mkdir -p "$group"
      for file in cpuset.{cpus,mems}; do
        [[ ! -f $group/$file || -n $(<"$group/$file") ]] || cat "$group/../$file" >"$group/$file"
      done
    done
    echo $BASHPID >"$group/cgroup.procs"
  done <"$STATE/cgroups"
}

launch() {
  rm -f "$STATE/$1.up"
  (
    join_cgroups "$1"
    exec env -i "CLUSTER_HOST=$DIR/$1" PATH=/usr/bin:/bin "HOME=$STATE" \
      setsid unshare --{net,mount,pid,uts,ipc,cgroup,mount-proc,kill-child} bash "$SELF" boot "$DIR" "$1"
  ) </dev/null >>"$DIR/logs/$1.log" 2>&1 &
  echo $! >"$STATE/$1.pid"
  await "$1" test -f "$STATE/$1.up"
}

is_running() { [[ -f $STATE/$1.pid ]] && grep -qszxF "CLUSTER_HOST=$DIR/$1" "/proc/$(<"$STATE/$1.pid")/environ"; }

# await HOST COMMAND...
await() {
  local host=$1 start=$SECONDS
  shift
  until "$@" &>/dev/null; do
    sleep 0.5
    if ((SECONDS > start + 300)) || { ((SECONDS > start + 10)) && ! is_running "$host"; }; then
      tail -n 8 "$DIR/logs/$host"*.log >&2
      die "$host did not start"
    fi
  done
}

# Kills what is in a host's cgroup, or with "" in all of them, and removes it.
halt() {
  local top pids deadline=$((SECONDS + 120))
  while read -r top; do
    while [[ -d $top/$1 ]]; do
      mapfile -t pids < <(find "$top/$1" -name cgroup.procs -exec cat {} + 2>/dev/null)
      kill -KILL "${pids[@]}" 2>/dev/null || true
      find "$top/$1" -depth -type d -delete 2>/dev/null || sleep 0.2
      ((SECONDS < deadline)) || die "cannot remove $top/$1"
    done
  done <"$STATE/cgroups"
}
