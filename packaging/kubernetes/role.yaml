# All that a dagferry server may do, in the one namespace in which its jobs run.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dagferry
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dagferry
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, watch, delete]
  # `patch` removes the server's finalizer.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch]
  # Each attempt's token. It is deleted with its Job.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # They say why a pod is pending.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dagferry
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dagferry
subjects:
  - kind: ServiceAccount
    name: dagferry
