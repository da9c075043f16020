//! HiveServer2 by each transport and login. Hive's own driver takes the same URLs.

use serde_json::{Value, json};

use super::testbed::{Hadoop, Shell, file, keytab, new_name, rows_of};
use crate::ods::with;

const PRINCIPAL: &str = "principal=hadoop/_HOST@DAGFERRY.TEST";
const HTTP: &str = "transportMode=http;httpPath=cliservice";
const DISCOVERY: &str = "serviceDiscoveryMode=zooKeeper";
/// Its request and its answer each take many packets.
const LENGTH: usize = 100_000;

fn url(server: &str, settings: &str) -> String {
    let host = if matches!(server, "https" | "zookeeper") { "127.0.0.1" } else { "localhost" };
    format!("jdbc:hive2://{host}:{}/default;{settings}", Hadoop::Two.port(server))
}

fn trusting(store: &str) -> String {
    format!("ssl=true;sslTrustStore={};trustStorePassword=testbed", file(store).display())
}

fn with_keytab(url: &str) -> String {
    format!("{url};user.principal=etl@DAGFERRY.TEST;user.keytab={}", file("etl.keytab").display())
}

fn java(url: &str, sql: &str) -> String {
    Hadoop::Two.ask("sql", format!("{url}\n{sql}"))
}

fn query(url: &str, sql: &str) -> Value {
    let connection = json!([{"jdbcUrl": [url], "querySql": [sql]}]);
    json!({"name": "rdbmsreader", "parameter": {"connection": connection}})
}

#[track_caller]
fn assert_logs_in_as_etl(shell: &Shell, url: &str) {
    let text = "x".repeat(LENGTH);
    let finished = shell.print(query(url, &format!("SELECT current_user(), '{text}'")));
    assert!(finished.exits(0).stdout.contains(&format!("etl\t{text}\n")), "{url}");
}

#[test]
fn kerberos_works_with_each_protection_over_http_and_through_zookeeper() {
    for url in [
        url("auth", "principal=hadoop/localhost@DAGFERRY.TEST"),
        url("auth-int", PRINCIPAL),
        url("auth-conf", &format!("{PRINCIPAL};saslQop=auth-conf")),
        url("spnego", &format!("{PRINCIPAL};{HTTP}")),
        url("zookeeper", DISCOVERY),
        url("zookeeper", &format!("{DISCOVERY};zooKeeperNamespace=web")),
        url("zookeeper", &format!("{DISCOVERY};zooKeeperNamespace=old;{PRINCIPAL}")),
    ] {
        assert_eq!(java(&url, "SELECT current_user()"), "hadoop", "{url}");
        assert_logs_in_as_etl(&Shell::new(), &with_keytab(&url));
    }
    // Half of these meet the broken server first.
    let mixed = url("zookeeper", &format!("{DISCOVERY};zooKeeperNamespace=mixed"));
    (0..4).for_each(|_| assert_logs_in_as_etl(&Shell::with_tickets(), &mixed));
}

#[test]
fn a_password_goes_over_tls() {
    let login = "user=etl;password=s3cret";
    let https = |store| url("https", &format!("{login};{HTTP};{}", trusting(store)));
    for url in [url("tls", &format!("{login};{}", trusting("own.jks"))), https("ca.jks")] {
        assert_eq!(java(&url, "SELECT current_user()"), "etl");
        assert_logs_in_as_etl(&Shell::new(), &url);
    }
    assert_logs_in_as_etl(&Shell::new(), &https("ca.pem"));
}

#[test]
fn a_login_that_fails_says_why_and_shows_no_password() {
    let login = "user=etl;password=wr0ng-s3cret";
    let (own, authority) = (trusting("own.jks"), trusting("ca.jks"));
    for (url, code) in [
        (url("auth", PRINCIPAL), "hadoop-kerberos-failed"),
        (
            with_keytab(&url("auth", "principal=other/_HOST@DAGFERRY.TEST")),
            "hadoop-kerberos-failed",
        ),
        (with_keytab(&url("auth", "principal=HTTP/_HOST@DAGFERRY.TEST")), "hive-kerberos-refused"),
        (
            with_keytab(&url("auth", &format!("{PRINCIPAL};saslQop=auth-conf"))),
            "hive-protection-too-weak",
        ),
        (url("auth", login), "hive-login-refused"),
        (url("spnego", &format!("{login};{HTTP}")), "hive-login-refused"),
        (
            url("zookeeper", &format!("{DISCOVERY};zooKeeperNamespace=none")),
            "hive-no-server-published",
        ),
        (url("tls", login), "hive-other-transport"),
        (url("tls", &format!("{login};{own}")), "hive-login-refused"),
        (url("tls", &format!("{login};{authority}")), "hive-tls-failed"),
        (url("tls", &format!("{login};{}", trusting("signed.p12"))), "hive-bad-trust-store"),
        (url("https", &format!("{login};{HTTP};{authority}")), "hive-login-refused"),
        (url("https", &format!("{login};{HTTP};{own}")), "hive-tls-failed"),
        // The certificate names only the address.
        (
            url("https", &format!("{login};{HTTP};{authority}")).replace("127.0.0.1", "localhost"),
            "hive-tls-failed",
        ),
        (
            url("https", &format!("{login};transportMode=http;httpPath=other;{authority}")),
            "hive-http-status",
        ),
    ] {
        let finished = Shell::new().print(query(&url, "SELECT 1")).exits(1).reports(code);
        finished.never_says("wr0ng-s3cret").never_says("Password=testbed");
    }
}

#[test]
fn hivewriter_logs_in_to_hive_and_to_hdfs_with_one_keytab() {
    let (url, table) =
        (url("zookeeper", &format!("{DISCOVERY};zooKeeperNamespace=web")), new_name());
    java(
        &url,
        &format!("CREATE TABLE {table} (note string) PARTITIONED BY (dt string) STORED AS ORC"),
    );
    let keys = json!({
        "jdbcUrl": url, "table": table, "partition": {"dt": "2024-03-05"}, "column": ["note"],
        "hadoopConfig": {"dfs.data.transfer.protection": "privacy"},
    });
    let writer = json!({"name": "hivewriter", "parameter": with(keytab("etl"), keys)});
    Shell::new().sync(rows_of("北京", 2), writer).exits(0);
    assert_eq!(java(&url, &format!("SELECT * FROM {table}")), "北京\t2024-03-05\n北京\t2024-03-05");
}
