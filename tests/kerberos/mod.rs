//! HDFS and Hive behind Kerberos, TLS, HTTP and ZooKeeper, judged by their Java clients.

mod hdfs;
mod hive;
mod testbed;
