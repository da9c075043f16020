//! Accounts that must show a certificate.

use std::process::Command;

use serde_json::json;

use super::job::{Job, at_url};
use super::{Database, Kind, for_each};
use crate::support::{Running, Sandbox};

/// Certificates of X.509 version 1, as the servers' manuals make them.
const MAKE_FILES: &str = r#"
    for name in client stranger; do
        openssl req -newkey rsa:2048 -nodes -subj "/CN=$1" -keyout $name.key -out $name.csr
    done
    openssl x509 -req -in client.csr -CA "$2" -CAkey "${2%.pem}.key" -set_serial 1 -out client.pem
    openssl x509 -req -in stranger.csr -key stranger.key -out stranger.pem
    openssl pkcs8 -topk8 -in client.key -outform DER -nocrypt -out client.pk8
    openssl pkcs8 -topk8 -in client.key -passout pass:locked -out locked.key
    openssl pkcs12 -export -in client.pem -inkey client.key -passout pass: | openssl pkcs12 -passin pass: -nodes -out both.pem"#;

for_each!(an_account_logs_in_only_with_its_certificate, servers);
fn an_account_logs_in_only_with_its_certificate(kind: Kind) {
    let database = Database::with(kind, "create table s (id int); insert into s values (1);");
    // `pg_hba.conf` asks a certificate of the members of `certified`.
    let (user, files) = (&database.name, Sandbox::new());
    database.sql(&match kind {
        Kind::PostgreSql => {
            format!("create user {user} in role certified; grant select on s to {user};")
        }
        _ => format!(
            "create user {user} require subject '/CN={user}'; grant select on {user}.* to {user};"
        ),
    });
    let mut openssl = Command::new("sh");
    openssl.args(["-ec", MAKE_FILES, "-", user, &kind.setting("CA")]).current_dir(files.root());
    Running::start(&mut openssl).wait().exits(0);

    let job = |parameters: &str| {
        let url = format!("{}?{parameters}", database.url())
            .replace('@', &format!("{}/", files.root().display()));
        Job::to_text(at_url(database.reader("s", json!({"username": user, "password": ""})), &url))
    };
    for parameters in [
        "sslcert=@client.pem&sslkey=@client.key",
        "sslCert=@client.pem&sslKey=@client.pk8",
        "sslcert=@both.pem",
    ] {
        assert_eq!(job(parameters).lines(), ["1"]);
    }
    for parameters in ["", "sslcert=@stranger.pem&sslkey=@stranger.key"] {
        job(parameters).run().exits(1);
    }
    for (parameters, code) in [
        ("sslcert=@client.key", "sql-bad-client-certificate"),
        ("sslcert=@client.pem&sslkey=@locked.key", "sql-bad-client-key"),
        (
            &*format!("sslcert={}&sslkey=@client.key", kind.setting("CA")),
            "sql-client-key-of-other-certificate",
        ),
    ] {
        job(parameters).run().exits(1).reports(code);
    }
    if kind != Kind::PostgreSql {
        job("clientCertificateKeyStoreUrl=file:a.jks")
            .run()
            .exits(1)
            .reports("mysql-export-key-store");
    }
    let revoke =
        if kind == Kind::PostgreSql { format!("drop owned by {user};") } else { String::new() };
    database.sql(&format!("{revoke} drop user {user};"));
}
