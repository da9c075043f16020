## Problems

http-no-authorities = 文件中没有证书
    .remedy = 请提供 PEM 文件，它以 -----BEGIN CERTIFICATE----- 开头
http-login-refused = 服务器拒绝登录（{ $status }）：{ $detail }
    .remedy = 请检查用户或密钥、密码以及权限
http-busy = 服务器繁忙或尚未就绪（{ $status }）：{ $detail }
    .explain = 稍后重试可能成功。如果一直失败，请降低 `channel` 或检查服务器的负载。
http-status = 服务器返回了 { $status }：{ $detail }
    .explain = 服务器拒绝了请求，原因见它返回的内容。如果返回的是网页，请检查主机和端口。

## Text

http-reading-authorities = 无法读取 { $path } 中的 CA 证书
http-asking = 向 { $address } 发出的请求失败
http-asking-server = 向服务器发出的请求失败
http-retrying = 出现临时故障，正在重试：{ $error }
