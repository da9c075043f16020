//! The report that a sync job's attempt writes, one line of JSON at a time.

use dagferry_base::Language;
use dagferry_engine::executor::{Artifact, AttemptKey};
use dagferry_engine::{Engine, Result};
use dagferry_sync_core::{Position, Progress, ReportLine};
use serde_json::{Value, json};

const MAX_LINE_BYTES: usize = 1 << 20;

pub(crate) async fn newest_line(
    engine: &Engine,
    attempt: &AttemptKey,
) -> Result<Option<ReportLine>> {
    let lines = engine.tail(attempt, Artifact::Report, MAX_LINE_BYTES).await?;
    // The last line may be half written.
    Ok(lines.lines().rev().find_map(|line| serde_json::from_str(line).ok()))
}

/// The positions in the final reports among these lines. There is one report for each job file.
pub(crate) fn final_positions(lines: &str) -> Vec<Position> {
    let positions = |line| match serde_json::from_str(line) {
        Ok(ReportLine::Report(report)) => report.positions,
        _ => Vec::new(),
    };
    lines.lines().flat_map(positions).collect()
}

pub(crate) fn totals(line: &ReportLine) -> &Progress {
    match line {
        ReportLine::Progress(progress) => progress,
        ReportLine::Report(report) => &report.totals,
    }
}

/// A report serializes its texts in the language of the process, so this replaces them.
pub(crate) fn to_json(line: &ReportLine, language: Language) -> Value {
    let mut json = json!(line);
    let ReportLine::Report(report) = line else { return json };
    let fields = &mut json["report"];
    if let Some(error) = &report.error {
        let (message, texts) = (error.message(), &mut fields["error"]);
        texts["message"] = message.text(language).into();
        texts["place"] = message.place(language).into();
        texts["cause"] = message.cause_alone(language).into();
        texts["remedy"] = message.remedy(language).into();
    }
    for (index, warning) in report.warnings.iter().enumerate() {
        fields["warnings"][index] = warning.text(language).into();
        fields["warning_details"][index]["message"] = warning.text(language).into();
    }
    json
}
