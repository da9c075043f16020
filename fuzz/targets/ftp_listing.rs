#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    dagferry_ftp::decode_listing(text);
});
