## Problems

kubernetes-bad-address = Pod 需要一个能访问本服务的地址
    .remedy = 请把 `kubernetes.address` 设为主机和端口，例如 "dagferry:8082"
kubernetes-cannot-listen = 无法在 { $address } 上监听 Pod 的连接：{ $error }
    .remedy = 请换一个 `kubernetes.listen`
kubernetes-bad-kubeconfig = 无法使用集群的凭据：{ $error }
    .remedy = 请检查 `kubernetes.kubeconfig`，并用 kubectl 试一下该文件
kubernetes-not-in-cluster = 本服务没有运行在带有服务账号的 Pod 中：{ $error }
    .remedy = 请设置 `kubernetes.kubeconfig`
kubernetes-bad-template = 这不是 Pod 模板：{ $error }
    .remedy = 请使用 YAML，顶层键为 `metadata` 和 `spec`
kubernetes-template-unknown-key = Pod 没有 `{ $key }` 这个键
    .remedy = 请检查拼写和缩进。`kubectl explain pod --recursive` 会列出所有的键
kubernetes-template-root = `{ $key }` 为 0，但 Pod 不能以 root 运行
    .remedy = 请指定其他用户，或去掉该键
kubernetes-bad-image = `kubernetes.image` 为 "{ $image }"，这不是镜像名称
    .remedy = 请写成 "registry.example.com/dagferry:1" 这样的名称
kubernetes-data-denied = 它的 Pod 以用户 { $user } 运行，无法使用属主为 { $owner }、权限为 { $mode } 的 `data.dir`：{ $error }
    .remedy = 请授予该用户读写卷上项目目录的权限，或把 Pod 模板中的 `runAsUser` 设为目录的属主。最好以非 root 用户运行本服务，Pod 会以同一用户运行
kubernetes-bad-amount = `{ $value }` 不是有效的 { $name } 数量
    .remedy = cpu 请写成 `2` 或 `500m`，memory 请写成 `512Mi` 或 `4Gi`
kubernetes-resource-not-allowed = 本服务不允许作业设置 `kubernetes.{ $name }`
    .remedy = 请去掉该配置项，或请管理员设置 `kubernetes.max_{ $name }`
kubernetes-over-limit = `kubernetes.{ $name }={ $value }` 超过了本服务的上限 { $limit }
    .remedy = 请调低该值，或请管理员调高 `kubernetes.max_{ $name }`
kubernetes-image-not-allowed = 本服务不允许使用镜像 `{ $image }`
    .remedy = 请管理员把它加入 `kubernetes.allowed_images`
kubernetes-no-proxy-user = Pod 中的作业不能以用户 { $user } 运行
    .remedy = 请去掉 `user.to.proxy`，或改写为 `executor=local`
kubernetes-no-data-claim = 该作业在 Pod 中运行并使用了 `data.dir`，但 Pod 没有共享目录
    .remedy = 请在 dagferry.toml 中设置 `kubernetes.data_claim`，或改写为 `executor=local`
kubernetes-api-failed = 无法使用 Kubernetes API：{ $error }
    .explain = 运行中的作业不受影响，新作业会等到 API 服务器恢复。如果请求被拒绝，请对照 packaging/kubernetes/role.yaml 检查本服务的角色。
kubernetes-refused = Kubernetes 拒绝创建它的 Pod：{ $detail }
    .remedy = 请检查 Pod 模板、命名空间和本服务的角色
kubernetes-quota = 命名空间的配额不足，无法创建它的 Pod：{ $detail }
    .remedy = 请减少申请的资源、降低作业并发数，或调高配额
kubernetes-unschedulable = 没有节点能运行它的 Pod：{ $detail }
    .remedy = 如果节点资源不足，请减少申请的 cpu 或 memory，或增加节点；否则请检查节点的 cordon、污点和 Pod 模板
kubernetes-image-not-pulled = 无法拉取镜像 `{ $image }`：{ $detail }
    .remedy = 请检查镜像的名称和标签，以及 Pod 模板中的 `imagePullSecrets`
kubernetes-pending = 它的 Pod 仍在等待：{ $detail }
    .explain = 这是 Kubernetes 的原话。`kubectl describe pod` 可以显示更多信息。
kubernetes-misspelt = `executor={ $value }` 像是 `kubernetes` 的拼写错误
    .remedy = 要在 Pod 中运行请写 `executor=kubernetes`，要在本服务上运行请写 `executor=local`
kubernetes-no-pod = Kubernetes 还没有创建它的 Pod
    .remedy = 如果一直如此，请检查集群的 controller manager 是否在运行
kubernetes-starting = 它的 Pod 正在启动
    .explain = Kubernetes 没有报告问题。拉取较大的镜像可能需要一些时间。
kubernetes-waiting-for-node = 节点 { $node } 还没有启动它的 Pod
    .explain = 拉取较大的镜像可能需要一些时间。如果一直如此，请用 `kubectl get nodes` 确认该节点已就绪。
kubernetes-no-contact = 它的 Pod 已在运行，但还没有连上位于 { $server } 的服务
    .explain = 如果一直如此，请检查 `kubernetes.address`，并确认没有网络策略或防火墙阻挡。`kubectl logs` 会显示 Pod 遇到的错误。
kubernetes-pod-failed = 它的 Pod 在启动作业之前就结束了：{ $detail }
    .remedy = 请确认 dagferry.toml 中 `kubernetes.image` 的 PATH 里有 dagferry，且该镜像适用于这些节点
kubernetes-other-release = 它的 Pod 中是 dagferry { $found }，而服务是 { $expected }
    .remedy = 请把 dagferry.toml 中的 `kubernetes.image` 设为与服务版本相同的镜像
kubernetes-job-deleted = 它的 Kubernetes Job 在启动之前被删除了
    .explain = 作业完全没有运行。
kubernetes-damaged-archive = 项目的 zip 与该版本的摘要不符
    .remedy = 请重新上传项目
kubernetes-out-of-memory = 它的 Pod 内存不足，作业被终止
    .remedy = 请调高 `kubernetes.memory`
kubernetes-evicted = 它的 Pod 被驱逐了：{ $detail }
    .explain = 作业可能已经完成了部分工作。设置了 `idempotent=true` 的作业会自动再次运行。
kubernetes-pod-deleted = 它的 Pod 被删除了
    .explain = 作业可能已经完成了部分工作。设置了 `idempotent=true` 的作业会自动再次运行。
kubernetes-pod-died = 它的 Pod 已结束，但没有留下结果：{ $detail }
    .explain = 它所在的节点可能重启过。作业可能已经完成了部分或全部工作。设置了 `idempotent=true` 的作业会自动再次运行。
kubernetes-declared-ended = 它的 Pod 失联，{ $user } 确认它已经结束
    .explain = 作业可能已经完成了部分或全部工作。设置了 `idempotent=true` 的作业会自动再次运行。
kubernetes-lost-in-commit = 当时正在提交数据，所以结果未知：{ $cause }
    .remedy = 再次运行之前请先检查目标，否则数据可能重复
kubernetes-unreachable = 节点 { $node } 上的 Pod { $pod } 失联。它可能仍在运行，所以作业不会重试
    .remedy = 请恢复该节点。如果确定它已关机，请在作业页面上确认作业已经结束

## Text

kubernetes-own-folder = 请把它加入项目。每个 Pod 都有自己的一份项目文件，所以作业之间只能通过 `data.dir` 传递文件
kubernetes-not-started-in = { $limit } 内未能启动
kubernetes-on-node = 在节点 { $node } 上
kubernetes-api-back = Kubernetes API 已恢复
kubernetes-reachable = Pod { $pod } 已恢复联系
kubernetes-running-in = 在节点 { $node } 的 Pod { $pod } 中运行
kubernetes-claimed-already = 这次尝试已经结束，或已由另一个 Pod 执行。本 Pod 不做任何事。
kubernetes-server-silent = 位于 { $server } 的服务没有应答：{ $error }。正在重试。
kubernetes-not-confirmed = 作业在等待 dagferry 服务时被停止
