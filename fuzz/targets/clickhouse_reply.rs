#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dagferry_clickhouse::decode_reply(bytes);
});
