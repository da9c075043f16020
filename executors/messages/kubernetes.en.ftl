## Problems

kubernetes-bad-address = pods need an address at which they reach the server
    .remedy = Set `kubernetes.address` to a host and a port, such as "dagferry:8082"
kubernetes-cannot-listen = cannot listen for pods on { $address }: { $error }
    .remedy = Choose another `kubernetes.listen`
kubernetes-bad-kubeconfig = cannot use the cluster's credentials: { $error }
    .remedy = Check `kubernetes.kubeconfig`, and try that file with kubectl
kubernetes-not-in-cluster = the server does not run in a pod with a service account: { $error }
    .remedy = Set `kubernetes.kubeconfig`
kubernetes-bad-template = this is not a pod template: { $error }
    .remedy = Write YAML with the keys `metadata` and `spec`
kubernetes-template-unknown-key = a pod has no key `{ $key }`
    .remedy = Check its spelling and its indentation. `kubectl explain pod --recursive` lists the keys
kubernetes-template-root = `{ $key }` is 0, but pods never run as root
    .remedy = Name another user, or leave the key out
kubernetes-bad-image = `kubernetes.image` is "{ $image }", which is not the name of an image
    .remedy = Write a name such as "registry.example.com/dagferry:1"
kubernetes-data-denied = its pod runs as user { $user } and cannot use `data.dir`, which has owner { $owner } and mode { $mode }: { $error }
    .remedy = Give that user the permission to read and write the project's folder on the volume, or set `runAsUser` in the pod template to the folder's owner. Best run the server as a user other than root: pods then run as that user
kubernetes-bad-amount = `{ $value }` is not an amount of { $name }
    .remedy = Write cpu like `2` or `500m`, and memory like `512Mi` or `4Gi`
kubernetes-resource-not-allowed = this server lets no job set `kubernetes.{ $name }`
    .remedy = Leave it out, or ask the administrator to set `kubernetes.max_{ $name }`
kubernetes-over-limit = `kubernetes.{ $name }={ $value }` is above this server's limit of { $limit }
    .remedy = Ask for less, or ask the administrator to raise `kubernetes.max_{ $name }`
kubernetes-image-not-allowed = this server does not allow the image `{ $image }`
    .remedy = Ask the administrator to add it to `kubernetes.allowed_images`
kubernetes-no-proxy-user = a job in a pod cannot run as user { $user }
    .remedy = Leave out `user.to.proxy`, or write `executor=local`
kubernetes-no-data-claim = this job runs in a pod and uses `data.dir`, but pods have no shared folder
    .remedy = Set `kubernetes.data_claim` in dagferry.toml, or write `executor=local`
kubernetes-api-failed = cannot use the Kubernetes API: { $error }
    .explain = Running jobs go on, and new ones wait until the API server answers. If it refuses the server, compare the server's role with packaging/kubernetes/role.yaml.
kubernetes-refused = Kubernetes refuses its pod: { $detail }
    .remedy = Check the pod template, the namespace and the server's role
kubernetes-quota = the namespace's quota has no room for its pod: { $detail }
    .remedy = Ask for less, run fewer jobs at once, or raise the quota
kubernetes-unschedulable = no node can take its pod: { $detail }
    .remedy = If the nodes are full, ask for less cpu or memory, or add a node. Otherwise look for cordons and taints, and check the pod template
kubernetes-image-not-pulled = the image `{ $image }` cannot be pulled: { $detail }
    .remedy = Check its name and tag, and `imagePullSecrets` in the pod template
kubernetes-pending = its pod is pending: { $detail }
    .explain = These are the words of Kubernetes. `kubectl describe pod` shows more.
kubernetes-misspelt = `executor={ $value }` looks like a misspelling of `kubernetes`
    .remedy = Write `executor=kubernetes` to run the job in a pod, or `executor=local` to run it on the server
kubernetes-no-pod = Kubernetes has not made its pod yet
    .remedy = If this lasts, check that the cluster's controller manager is running
kubernetes-starting = its pod is being started
    .explain = Kubernetes has reported no problem. A large image may take a while to pull.
kubernetes-waiting-for-node = node { $node } has yet to start its pod
    .explain = A large image may take a while to pull. If this lasts, check with `kubectl get nodes` that the node is ready.
kubernetes-no-contact = its pod runs, and has yet to reach the server at { $server }
    .explain = If this lasts, check `kubernetes.address`, and that no network policy or firewall is in the way. `kubectl logs` shows the pod's error.
kubernetes-pod-failed = its pod ended before it could start the job: { $detail }
    .remedy = Check that `kubernetes.image` in dagferry.toml has dagferry in its PATH, and suits the nodes
kubernetes-other-release = its pod has dagferry { $found }, and the server has { $expected }
    .remedy = Set `kubernetes.image` in dagferry.toml to an image of the server's release
kubernetes-job-deleted = its Kubernetes Job was deleted before it started
    .explain = Nothing of the job has run.
kubernetes-damaged-archive = the zip of its project does not have the digest of its version
    .remedy = Upload the project again
kubernetes-out-of-memory = it was killed because its pod ran out of memory
    .remedy = Raise `kubernetes.memory`
kubernetes-evicted = its pod was evicted: { $detail }
    .explain = The job may have done some of its work. With `idempotent=true`, such a job is run again automatically.
kubernetes-pod-deleted = its pod was deleted
    .explain = The job may have done some of its work. With `idempotent=true`, such a job is run again automatically.
kubernetes-pod-died = its pod ended and left no outcome: { $detail }
    .explain = Its node may have restarted. The job may have done some or all of its work. With `idempotent=true`, such a job is run again automatically.
kubernetes-declared-ended = its pod could not be reached, and { $user } declared that it has ended
    .explain = The job may have done some or all of its work. With `idempotent=true`, such a job is run again automatically.
kubernetes-lost-in-commit = its outcome is unknown, since the load was committing: { $cause }
    .remedy = Look at the target before running it again, or its rows may be doubled
kubernetes-unreachable = pod { $pod } on node { $node } cannot be reached. It may still be running, so the job is not retried
    .remedy = Bring the node back. If you are sure that it is off, declare on the job's page that the job has ended

## Text

kubernetes-own-folder = Add it to the project. Each pod has its own copy of the project, so jobs can pass files only through `data.dir`
kubernetes-not-started-in = not started in { $limit }
kubernetes-on-node = on node { $node }
kubernetes-api-back = the Kubernetes API answers again
kubernetes-reachable = pod { $pod } can be reached again
kubernetes-running-in = Running in pod { $pod } on node { $node }
kubernetes-claimed-already = This attempt has ended, or another pod has it. This pod does nothing.
kubernetes-server-silent = The server at { $server } does not answer: { $error }. Trying again.
kubernetes-not-confirmed = the job was stopped while it waited for the dagferry server
