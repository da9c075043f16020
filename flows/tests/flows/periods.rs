use dagferry_flows::{Period, Recurrence};

use crate::cron::ticks;

fn every(period: &str, first: &str) -> Recurrence {
    Recurrence::Every { first: first.parse().unwrap(), period: period.parse().unwrap() }
}

#[test]
fn periods_count_from_the_first_time_in_the_zone() {
    for (period, first, after, expected) in [
        ("1d", "2020-01-01T02:30-05", "2024-03-09T12:00", "03-10 03:00-04, 03-11 02:30-04"),
        ("1d", "2020-01-01T01:30-05", "2024-11-02T12:00", "11-03 01:30-04, 11-04 01:30-05"),
        ("1h", "2020-01-01T00:30-05", "2024-11-03T00:45", "11-03 01:30-04, 11-03 01:30-05"),
        (
            "1M",
            "2024-01-31T06:00-05",
            "2024-01-01T00:00",
            "01-31 06:00-05, 02-29 06:00-05, 03-31 06:00-04",
        ),
        ("2w", "2024-01-01T06:00-05", "2024-01-01T06:00", "01-15 06:00-05, 01-29 06:00-05"),
        ("1y", "2020-02-29T06:00-05", "2023-01-01T00:00", "02-28 06:00-05, 02-29 06:00-05"),
        ("90m", "2024-01-01T00:00-05", "2024-01-02T00:00", "01-02 01:30-05"),
    ] {
        let after = format!("{after}[America/New_York]");
        assert_eq!(ticks(&every(period, first), &after, expected.split(',').count()), expected);
    }
}

#[test]
fn a_one_off_fires_once() {
    let once = Recurrence::Once("2024-03-05T06:00Z".parse().unwrap());
    assert_eq!(ticks(&once, "2024-01-01T00:00[UTC]", 3), "03-05 06:00+00");
}

#[test]
fn bad_periods_are_refused() {
    for text in ["", "d", "0d", "-1d", "1D", "1.5h", "1天"] {
        assert!(text.parse::<Period>().is_err(), "{text}");
    }
}
