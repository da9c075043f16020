//! What the connectors for HDFS, Hive and HBase share: who the user is, and ZooKeeper.

mod gssapi;
pub mod kerberos;
pub mod zookeeper;

use std::{env, io};

dagferry_base::catalog!("hadoop");

/// The user that a server without Kerberos takes us for.
pub fn user_name() -> io::Result<String> {
    Ok(env::var("HADOOP_USER_NAME").or_else(|_| whoami::username())?)
}
