#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dagferry_hbase::decode_reply(bytes);
});
