#![no_main]

use dagferry_flows::Condition;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(condition) = text.parse::<Condition>() {
        condition.holds(|_job, output| Some(output.to_owned()));
    }
});
