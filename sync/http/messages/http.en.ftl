## Problems

http-no-authorities = the file holds no certificate
    .remedy = Give a PEM file, which starts with -----BEGIN CERTIFICATE-----
http-login-refused = the server refused the login ({ $status }): { $detail }
    .remedy = Check the user or key, its password, and its rights
http-busy = the server is busy or not ready ({ $status }): { $detail }
    .explain = The request may succeed later. If it goes on failing, lower `channel` or look at the server's load.
http-status = the server answered { $status }: { $detail }
    .explain = The server refused the request. Its own words say why. If they are a web page, check the host and the port.

## Text

http-reading-authorities = cannot read the certificate authorities in { $path }
http-asking = the request to { $address } failed
http-asking-server = the request to the server failed
http-retrying = trying again after a temporary failure: { $error }
