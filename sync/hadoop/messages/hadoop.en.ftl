## Problems

hadoop-bad-zookeeper = `{ $hosts }` is not a list of ZooKeeper servers
    .remedy = Write host:port,host:port
hadoop-no-zookeeper = cannot reach ZooKeeper at { $hosts }: { $error }
    .remedy = Check the hosts and the port, and that ZooKeeper is running
hadoop-zookeeper-failed = ZooKeeper failed on { $path }: { $error }
    .explain = dagferry does not log in to ZooKeeper, so everybody must be allowed to read the node. A lost connection is retried.
hadoop-no-kerberos-library = Kerberos needs the library { $library }, which cannot be loaded
    .remedy = Install libgssapi-krb5-2 (Debian) or krb5-libs (Red Hat)
hadoop-keytab-unreadable = cannot read the keytab { $path }: { $cause }
    .remedy = Check the path, and that the job's user may read the file
hadoop-no-kdc = cannot reach Kerberos's KDC: { $text }
    .remedy = Check the realm's `kdc` in /etc/krb5.conf, or in the file that $KRB5_CONFIG names
hadoop-kerberos-failed = the Kerberos login to { $service } failed: { $text }
    .remedy = Give a keytab that has the principal's current key, or run `kinit`. Check the service's principal, and that the clocks agree
hadoop-message-damaged = a message from the server failed Kerberos's integrity check
    .explain = The message was changed, repeated or lost on its way. If it happens again, look at proxies between the two hosts.
hadoop-other-krb5-conf = `kerberosConfFilePath` is { $expected }, but Kerberos reads { $used }, which is not the same
    .remedy = Set the environment variable KRB5_CONFIG to that file, or remove the key
