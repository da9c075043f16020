#![no_main]

use dagferry_flows::Properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Properties::parse("a.properties", bytes);
});
