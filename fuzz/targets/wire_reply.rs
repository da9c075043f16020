#![no_main]

use dagferry_sync::fuzzing::{binlog_value, hive_reply, postgres_value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match bytes {
        [b'B', rest @ ..] => binlog_value(rest),
        [b'H', rest @ ..] => hive_reply(rest),
        [b'P', rest @ ..] => postgres_value(rest),
        _ => {}
    }
});
