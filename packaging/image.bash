# Makes container images of one layer, with no container tool and no registry. It needs jq.

# add_busybox ROOT: the shell and the usual tools, from a statically linked busybox in PATH.
add_busybox() {
  local tool
  mkdir -p "$1/bin" "$1/tmp"
  chmod 1777 "$1/tmp"
  cp "$(command -v busybox)" "$1/bin/busybox"
  for tool in $(busybox --list); do [[ $tool == busybox ]] || ln -s busybox "$1/bin/$tool"; done
}

# pack_image ROOT NAME:TAG CONFIG: prints an archive in the format of `docker save`.
# CONFIG is a JSON object with keys such as Entrypoint and User.
pack_image() (
  parts=$(mktemp -d)
  trap 'rm -rf "$parts"' EXIT
  tar --create --owner=0 --group=0 --mode=a+rX --file="$parts/layer" --directory="$1" .
  layer=sha256:$(openssl dgst -sha256 -r "$parts/layer" | cut -c-64)
  jq -n --arg layer "$layer" --arg architecture "$(dpkg --print-architecture)" --argjson config "$3" \
    '{$architecture, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
      config: ($config | .Env += ["PATH=/usr/local/bin:/usr/bin:/bin"])}' >"$parts/config"
  jq -n --arg name "$2" '[{Config: "config", RepoTags: [$name], Layers: ["layer"]}]' >"$parts/manifest.json"
  tar --create --directory="$parts" manifest.json config layer
)
