//! A replica takes its primary's place, with other files and positions.

use serde_json::json;

use super::by_log;
use crate::databases::{Database, Kind};
use crate::incremental::fixture::{Job, insert, rows, table, with_table};
use crate::incremental::own_server::OwnServer;
use crate::support::{Sandbox, eventually};

/// The words in which the two servers differ.
struct Flavor {
    service: &'static str,
    options: &'static str,
    replicate: &'static str,
    replica: &'static str,
}

fn survives_a_failover(Flavor { service, options, replicate, replica: word }: Flavor) {
    let start = |id: u8, log: &str| {
        let folder = Sandbox::new();
        let own = format!("--server-id={id}\n--log-bin={log}\n--innodb-buffer-pool-size=32M\n");
        folder.write("options", own + options);
        OwnServer::of(service, folder)
    };
    let (primary, replica) = (start(1, "old"), start(2, "new"));
    let reset = if service == "mysql" { "RESET BINARY LOGS AND GTIDS" } else { "RESET MASTER" };
    primary.sql(reset);
    let (port, password) = (primary.setting("PORT"), primary.setting("PASSWORD"));
    let replicate = replicate.replace("$port", port).replace("$password", password);
    replica.sql(&format!("{reset}; {replicate}; START {word}"));
    let on = |server: &OwnServer, script: &str| server.sql(&format!("USE shop; {script}"));
    let all = "SELECT * FROM t ORDER BY 1, 2";
    let replicates = |script: &str, mark: &str| {
        primary.sql(&format!("{script}; CREATE DATABASE {mark}"));
        eventually(mark, || replica.sql("SHOW DATABASES").contains(mark).then_some(()));
    };
    let (create, first) = (table(Kind::MariaDb, "t"), insert("t", 1..9, "NULL"));
    replicates(&format!("CREATE DATABASE shop; USE shop; {create} {first} DO 0"), "created");

    let job_to = |target: &Database| {
        let url =
            format!("jdbc:mysql://127.0.0.1:{port},127.0.0.1:{}/shop", replica.setting("PORT"));
        let connection = json!([{"jdbcUrl": [url], "table": ["t"]}]);
        let reader =
            primary.reader("t", json!({"incremental": by_log(2), "connection": connection}));
        Job::new(reader, target.writer("t", json!({})))
    };
    let targets = [(); 3].map(|()| with_table(Kind::Sqlite));
    let [copied, behind, ahead] = targets.each_ref().map(job_to);
    assert_eq!((copied.sync(), behind.sync()), (8, 8));
    replicates(
        "USE shop; DELETE FROM t WHERE id = 1; FLUSH BINARY LOGS; UPDATE t SET v = 1 WHERE id = 2",
        "changed",
    );
    assert_eq!(behind.sync(), 2);
    replicates("USE shop; UPDATE t SET id = 30 WHERE id = 3", "moved");

    // The primary's last transaction never reaches the replica.
    replica.sql(&format!("STOP {word}; RESET {word} ALL; FLUSH BINARY LOGS"));
    on(&primary, "DELETE FROM t WHERE id = 4");
    ahead.sync();
    drop(primary);
    on(&replica, "UPDATE t SET v = 5 WHERE id = 5; DELETE FROM t WHERE id = 6; FLUSH BINARY LOGS");
    for job in [&copied, &behind, &ahead] {
        job.set("reader", "password", json!(replica.setting("PASSWORD")));
    }

    ahead.run().exits(1).reports("binlog-server-behind");
    // A key change is a delete and an insert.
    assert_eq!((copied.sync(), behind.sync()), (6, 4));
    on(&replica, "DELETE FROM t WHERE id = 7");
    behind.run().exits(0).never_reports("binlog-failed-over");
    assert_eq!(copied.sync(), 1);
    assert_eq!([rows(&targets[0]), rows(&targets[1])], [on(&replica, all), on(&replica, all)]);
}

#[test]
fn mariadb_survives_a_failover() {
    survives_a_failover(Flavor {
        service: "mariadb",
        options: "--log-slave-updates",
        replicate: "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = $port, \
            MASTER_USER = 'dagferry', MASTER_PASSWORD = '$password', MASTER_USE_GTID = slave_pos",
        replica: "SLAVE",
    });
}

#[test]
fn mysql_survives_a_failover() {
    survives_a_failover(Flavor {
        service: "mysql",
        options: "--gtid-mode=ON\n--enforce-gtid-consistency",
        replicate: "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = $port, \
            SOURCE_USER = 'dagferry', SOURCE_PASSWORD = '$password', SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1",
        replica: "REPLICA",
    });
}

#[test]
fn without_gtids_another_server_is_refused() {
    let (source, target) = (with_table(Kind::MySql), with_table(Kind::Sqlite));
    let job = Job::between(&source, &target, by_log(2));
    job.sync();
    let other = "json_set(json_remove(checkpoint, '$.state.gtids'), '$.state.server', '7')";
    target.sql(&format!("UPDATE dagferry_checkpoints SET checkpoint = {other}"));
    job.run().exits(1).reports("binlog-other-server $saved=7");
}
