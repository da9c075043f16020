#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dagferry_odps::decode_rows(bytes);
});
