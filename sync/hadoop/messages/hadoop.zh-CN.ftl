## Problems

hadoop-bad-zookeeper = `{ $hosts }` 不是 ZooKeeper 服务器列表
    .remedy = 请写成 host:port,host:port
hadoop-no-zookeeper = 无法连接位于 { $hosts } 的 ZooKeeper：{ $error }
    .remedy = 请检查主机和端口，并确认 ZooKeeper 正在运行
hadoop-zookeeper-failed = ZooKeeper 访问 { $path } 失败：{ $error }
    .explain = dagferry 不登录 ZooKeeper，因此该节点必须允许所有人读取。连接中断时会重试。
hadoop-no-kerberos-library = Kerberos 需要 { $library } 库，但无法加载
    .remedy = 请安装 libgssapi-krb5-2（Debian）或 krb5-libs（Red Hat）
hadoop-keytab-unreadable = 无法读取 keytab 文件 { $path }：{ $cause }
    .remedy = 请检查路径，并确认运行作业的用户有权读取该文件
hadoop-no-kdc = 无法连接 Kerberos 的 KDC：{ $text }
    .remedy = 请检查 /etc/krb5.conf（或 $KRB5_CONFIG 指定的文件）中该 realm 的 `kdc`
hadoop-kerberos-failed = 通过 Kerberos 登录 { $service } 失败：{ $text }
    .remedy = 请提供含有该 principal 当前密钥的 keytab，或先运行 `kinit`。同时检查服务端的 principal，以及各主机的时钟是否一致
hadoop-message-damaged = 服务器的一条消息未通过 Kerberos 完整性校验
    .explain = 消息在传输中被修改、重复或丢失。如果再次出现，请检查两台主机之间的代理。
hadoop-other-krb5-conf = `kerberosConfFilePath` 是 { $expected }，但 Kerberos 读取的是 { $used }，两者不同
    .remedy = 请把环境变量 KRB5_CONFIG 设为该文件，或删除这个配置项
