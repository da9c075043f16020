//! `loadProps` and `labelPrefix`.

use dagferry_base::message;
use dagferry_sync_core::Param;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

/// They describe DataX's request, or HTTP itself. Rows always travel as JSON here, which escapes
/// every value.
const REPLACED: &str = "format column_separator line_delimiter row_delimiter enclose escape \
    trim_double_quotes trim_space skip_lines skip_header strip_outer_array read_json_by_line \
    fuzzy_parse num_as_string ignore_json_size compress_type compression label two_phase_commit \
    group_commit authorization content-length content-type expect host transfer-encoding";

/// With these, a load into a staging table gives the same rows as one into the target.
const HARMLESS: &str = "timeout timezone strict_mode exec_mem_limit load_mem_limit comment \
    enable_profile send_batch_parallelism memtable_on_sink_node log_rejected_record_num";

#[derive(Clone)]
pub(crate) struct Properties {
    pub(crate) headers: HeaderMap,
    /// The job's `columns` header names the values by their position, as it does for CSV.
    pub(crate) is_positional: bool,
    pub(crate) label_prefix: String,
}

impl Default for Properties {
    fn default() -> Self {
        Self {
            headers: HeaderMap::new(),
            is_positional: false,
            label_prefix: "dagferry_".to_owned(),
        }
    }
}

impl Properties {
    pub(crate) fn configure(parameter: &Param<'_>) -> Self {
        let mut properties = Self::default();
        let is_direct =
            parameter.get("commit").non_blank().is_some_and(|it| it.eq_ignore_ascii_case("batch"));
        let mut is_json = false;
        for (name, param) in parameter.get("loadProps").entries() {
            let (name, text) = (name.to_ascii_lowercase(), param.text().unwrap_or_default());
            let is_in = |list: &str| list.split(' ').any(|it| it == name);
            is_json |= name == "format" && text.eq_ignore_ascii_case("json");
            if name == "max_filter_ratio" {
                param.warn(message!("doris-filter-ratio"));
            } else if !is_in(REPLACED) {
                if !is_in(HARMLESS) && !is_direct {
                    param.fault(message!("doris-property-needs-batch"));
                }
                properties.add_header(&name, &text, &param);
            }
        }
        let has = |name| properties.headers.contains_key(name);
        properties.is_positional = !is_json && has("columns") && !has("jsonpaths");
        let prefix = parameter.get("labelPrefix").parse(|prefix| {
            let is_valid =
                prefix.len() <= 90 && prefix.chars().all(|it| is_plain(it) && it.is_ascii());
            is_valid.then(|| prefix.to_owned()).ok_or_else(|| message!("doris-bad-label"))
        });
        Self { label_prefix: prefix.unwrap_or(properties.label_prefix), ..properties }
    }

    /// Some headers hold SQL, so a run's value must be a plain word.
    fn add_header(&mut self, name: &str, text: &str, param: &Param<'_>) {
        let is_safe = param.data().into_iter().all(|range| text[range].chars().all(is_plain));
        match (HeaderName::try_from(name), HeaderValue::from_bytes(text.as_bytes())) {
            (Ok(name), Ok(value)) if is_safe => drop(self.headers.insert(name, value)),
            _ => param.fault(message!("doris-bad-property")),
        }
    }

    /// Whether the job says itself what becomes of the values.
    pub(crate) fn has_columns(&self) -> bool {
        self.headers.contains_key("columns")
    }
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "_-".contains(character)
}
