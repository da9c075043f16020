#![no_main]

use arrow_array::{Array, Int64Array, StringArray, TimestampMicrosecondArray};
use dagferry_groovy::{InputColumn, Limits, Snippet, ends_in_string};
use dagferry_sync_core::batch::field_for;
use dagferry_sync_core::value::Formats;

const LIMITS: Limits =
    Limits { operations: 2000, text_length: 1000, items: 100, map_entries: 100, depth: 8 };

// What compiles is also run, on one row.
libfuzzer_sys::fuzz_target!(|code: &str| {
    ends_in_string(code);
    let Ok(snippet) = Snippet::compile("import java.text.*", code, LIMITS) else { return };
    let arrays: [&dyn Array; 3] = [
        &StringArray::from(vec!["北京 12😀"]),
        &Int64Array::from(vec![i64::MAX]),
        &TimestampMicrosecondArray::from(vec![1_709_596_800_123_456]),
    ];
    let columns = arrays.map(|array| InputColumn::new(&field_for("", array), array));
    let _ = snippet.on_batch(columns.into(), &Formats::default()).run(0, &mut Vec::new());
});
