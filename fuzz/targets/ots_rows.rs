#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dagferry_ots::decode_rows(bytes);
});
