# What runs inside the cluster's hosts.

# Process 1 of a host. When it dies, the host's processes, mounts and interfaces go too.
boot() {
  (($$ == 1)) || die "boot runs only inside a host"
  cd "$STATE" || exit
  HOSTNAME=$1
  hostname "$1"
  ip link set lo up
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 'nameserver 127.0.0.1' >"$1.resolv"
  mount -n --bind "$1.resolv" /etc/resolv.conf
  touch "$1.up"
  "boot_${1%[12]}"
  sleep infinity
}

daemon() { "$@" >>"$DIR/logs/$HOSTNAME-$1.log" 2>&1 & }

start_api_server() {
  daemon kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$CONTROL" --secure-port=443 \
    --{tls-cert-file,kubelet-client-certificate,service-account-key-file}=tls.crt \
    --{tls-private-key-file,kubelet-client-key,service-account-signing-key-file}=tls.key \
    --{client-ca-file,kubelet-certificate-authority}=ca.crt --kubelet-preferred-address-types=InternalIP \
    --token-auth-file=tokens --authorization-mode=Node,RBAC --service-account-issuer="https://$CONTROL" \
    --service-cluster-ip-range="$NET.100.0/24" --audit-policy-file=audit.yaml --audit-log-path="$DIR/logs/audit.log"
  API_SERVER=$!
}

boot_control() {
  local wanted common=("--kubeconfig=$DIR/kubeconfig" --leader-elect=false --secure-port=0)
  ip link add br0 type bridge
  ip addr add "$CONTROL/24" dev br0
  ip link set br0 up
  # The address of the Service `kubernetes`, which then needs no kube-proxy.
  ip addr add "$NET.100.1/32" dev lo
  ip route add "$NET.1.0/24" via "${CONTROL}1"
  ip route add "$NET.2.0/24" via "${CONTROL}2"
  cat >audit.yaml <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"], omitStages: [ResponseStarted, ResponseComplete]}]
YAML
  mkfifo api
  daemon etcd --data-dir etcd --logger zap --{listen,advertise}-client-urls=http://127.0.0.1:2379
  start_api_server
  until kubectl --kubeconfig "$DIR/kubeconfig" get --raw /readyz &>/dev/null; do sleep 0.5; done
  daemon kube-scheduler "${common[@]}"
  daemon kube-controller-manager "${common[@]}" --root-ca-file=ca.crt --flex-volume-plugin-dir="$STATE/flex"
  while read -r wanted; do
    if [[ $wanted == off ]]; then kill -KILL "$API_SERVER"; else start_api_server; fi
  done <>api
}

mount_node_files() {
  local controllers setting
  mount -nt tmpfs tmpfs /run
  mkdir -p /run/cni.d "$HOSTNAME"/{lib,log}
  mount --bind "$HOSTNAME/lib" /var/lib
  mount --bind "$HOSTNAME/log" /var/log
  # Mounted afresh, the cgroup trees show only this node's branch.
  umount -l /sys
  mount -t sysfs sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ -z $controllers ]] || mount --mkdir -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done </proc/self/cgroup
  # The kubelet would set these for the whole machine, so it is shown files that hold what it wants.
  for setting in vm/{overcommit_memory=1,panic_on_oom=0} \
    kernel/{panic=10,panic_on_oops=1,keys/root_max{keys=1000000,bytes=25000000}}; do
    echo "${setting#*=}" >"/run/${setting##*/}"
    mount --bind "/run/${setting##*/}" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
}

boot_node() {
  local number=${HOSTNAME#node} image
  mount_node_files
  until ip link set eth0 up 2>/dev/null; do sleep 0.1; done
  ip addr add "$CONTROL$number/24" dev eth0
  ip route add "$NET.0.0/16" via "$CONTROL"
  cat >/run/cni.d/pods.conflist <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isGateway": true, "ipam":
  {"type": "host-local", "dataDir": "/run/ipam", "subnet": "$NET.$number.0/24", "routes": [{"dst": "$NET.0.0/16"}]}}]}
JSON
  cat >/run/containerd.toml <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "$DIR/bin", conf_dir = "/run/cni.d"}
TOML
  cat >/run/kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
tlsCertFile: $STATE/tls.crt
tlsPrivateKeyFile: $STATE/tls.key
authentication: {x509: {clientCAFile: $STATE/ca.crt}}
protectKernelDefaults: true
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 50Mi}
volumePluginDir: /run/flex
YAML
  daemon containerd --config /run/containerd.toml
  until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.1; done
  for image in pause busybox; do ctr -n k8s.io images import "$image.tar"; done
  daemon kubelet --config /run/kubelet.yaml --kubeconfig "$STATE/$HOSTNAME.conf" --node-ip "$CONTROL$number"
}
