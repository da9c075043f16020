#![no_main]

use dagferry_flows::Recurrence;
use jiff::Timestamp;
use jiff::tz::TimeZone;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(cron) = Recurrence::cron(text) else { return };
    let zone = TimeZone::get("Europe/Berlin").expect("a zone");
    // Half an hour before summer time begins, and before it ends.
    for after in ["2024-03-31T00:30Z", "2024-10-27T00:30Z"] {
        let after: Timestamp = after.parse().expect("a time");
        assert!(cron.next_after(after, &zone).is_none_or(|next| next > after));
    }
});
