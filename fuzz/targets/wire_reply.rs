#![no_main]

use dagferry_hive::decode_reply as hive_reply;
use dagferry_mysql::decode_value as binlog_value;
use dagferry_postgres::decode_value as postgres_value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match bytes {
        [b'B', rest @ ..] => binlog_value(rest),
        [b'H', rest @ ..] => hive_reply(rest),
        [b'M', rest @ ..] => dagferry_mysql::decode_packet(rest),
        [b'P', rest @ ..] => postgres_value(rest),
        [b'W', rest @ ..] => dagferry_postgres::decode_log(rest),
        _ => {}
    }
});
