//! The one kind of row that every fixture stores.

/// `amount` is a `decimal(30,4)` and `at` a timestamp with microseconds. Their last digit is never
/// 0, so every client prints them alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    pub(super) id: i64,
    pub(super) note: Option<Note>,
    pub(super) amount: Option<String>,
    pub(super) at: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Note {
    Text(String),
    /// Bytes that are not UTF-8, which a SQLite source can hold and no writer may take for text.
    Bad,
}

impl Row {
    pub(crate) fn from_fields([id, note, amount, at]: [Option<String>; 4]) -> Self {
        Self { id: id.unwrap().parse().unwrap(), note: note.map(Note::Text), amount, at }
    }

    pub(crate) fn fields(&self) -> [Option<String>; 4] {
        let note = self.note.as_ref().map(|note| match note {
            Note::Text(text) => text.clone(),
            Note::Bad => panic!("only a SQLite source can hold a bad row"),
        });
        [Some(self.id.to_string()), note, self.amount.clone(), self.at.clone()]
    }
}

/// Plain rows, whose note tells which load they are from.
pub(super) fn numbered(ids: impl IntoIterator<Item = i64>, note: &str) -> Vec<Row> {
    let row = |id| Row {
        id,
        note: Some(Note::Text(note.to_owned())),
        amount: Some(format!("{id}.0625")),
        at: Some("2024-03-05 20:07:08.123456".to_owned()),
    };
    ids.into_iter().map(row).collect()
}

/// The same rows, with a bad one after so many. Its id is one that they leave out.
pub(super) fn with_bad_row(rows: &[Row], after: usize) -> Vec<Row> {
    let bad = Row { id: rows[after].id - 1, note: Some(Note::Bad), amount: None, at: None };
    assert!(rows.iter().all(|row| row.id != bad.id));
    [&rows[..after], &[bad], &rows[after..]].concat()
}

/// Values that quoting, escaping, floats or time zones would change, sorted.
pub(super) fn awkward() -> Vec<Row> {
    let notes = [
        Some("it's \"quoted\" `twice`; -- /*"),
        None,
        Some(""),
        Some("NULL"),
        Some("null"),
        Some("\\N"),
        Some("a,b\tc|d\u{1}e"),
        Some("up\ndown\r\nback\r"),
        Some("C:\\new\\"),
        Some("  spaces  "),
        Some("北京 😀 é"),
        Some("007"),
        Some("${day} ? :1 %s"),
    ];
    let amounts = [
        Some("99999999999999999999999999.9999"),
        None,
        Some("-99999999999999999999999999.9999"),
        Some("0.0001"),
        Some("-0.0001"),
    ];
    let times = [
        // The clocks of the binary's zone skipped this time, and showed the next one twice.
        Some("2024-03-10 02:30:00.000001"),
        None,
        Some("2024-11-03 01:30:00.123456"),
        Some("1970-01-01 00:00:00.000001"),
        Some("1988-07-01 02:30:00.000001"),
        Some("2038-01-19 03:14:08.999999"),
    ];
    let ids = [i64::MIN, i64::MAX, (1 << 53) + 1].into_iter().chain(-1..);
    let row = |(index, (id, note)): (usize, (i64, Option<&str>))| Row {
        id,
        note: note.map(|text| Note::Text(text.to_owned())),
        amount: amounts[index % amounts.len()].map(str::to_owned),
        at: times[index % times.len()].map(str::to_owned),
    };
    let mut rows: Vec<_> = ids.zip(notes).enumerate().map(row).collect();
    rows.sort();
    rows
}
