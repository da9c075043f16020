//! Which columns make a row's document, and which its id, routing and action.

use dagferry_base::message;
use dagferry_sync_core::Param;
use regex::Regex;
use serde_json::{Map, Value};

use crate::column::{Column, Kind, Meta, json_or_text, object, plain};

pub(crate) struct Layout {
    pub(crate) columns: Vec<Column>,
    /// The positions of the columns that go into the document.
    pub(crate) fields: Vec<usize>,
    pub(crate) id: Joined,
    pub(crate) parent: Joined,
    pub(crate) routing: Joined,
    pub(crate) version: Joined,
    pub(crate) action: Action,
    /// A row is deleted if it meets all conditions of one entry.
    pub(crate) delete_by: Vec<Vec<Condition>>,
    pub(crate) splitter: Regex,
    pub(crate) writes_nulls: bool,
    pub(crate) takes_wider_rows: bool,
}

/// The texts of some columns, one after the other.
#[derive(Default)]
pub(crate) struct Joined {
    pub(crate) columns: Vec<usize>,
    pub(crate) separator: String,
}

pub(crate) struct Condition {
    pub(crate) column: usize,
    pub(crate) values: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Index,
    Create,
    Update,
    Delete,
}

impl Action {
    /// In the order of the variants.
    const NAMES: [(&str, Self); 4] = [
        ("index", Self::Index),
        ("create", Self::Create),
        ("update", Self::Update),
        ("delete", Self::Delete),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

impl Layout {
    pub(crate) fn configure(parameter: &Param<'_>) -> Option<Self> {
        let entries = parameter.require("column").items();
        let columns = Vec::from_iter(entries.iter().map(Column::configure));
        let names = Names(
            entries.iter().map(|it| it.get("name").non_blank().unwrap_or_default()).collect(),
        );
        let of_kind = |meta: Meta| {
            let is_it = |it: &Option<Column>| matches!(it, Some(Column { kind: Kind::Meta(own), .. }) if *own == meta);
            Joined {
                columns: (0..columns.len()).filter(|&at| is_it(&columns[at])).collect(),
                ..Joined::default()
            }
        };
        let combined = entries.iter().filter_map(|entry| names.combined_id(entry)).next_back();
        let left_out = combined.as_ref().map(|id| id.columns.clone()).unwrap_or_default();
        let id = combined.or(names.primary_key(parameter)).unwrap_or_else(|| of_kind(Meta::Id));
        if id.columns.len() > 1 && id.separator.is_empty() && !asks_for_no_separator(parameter) {
            entries[id.columns[1]].fault(message!("elasticsearch-id-without-separator"));
        }
        let routing = names
            .partition(&parameter.get("esPartitionColumn"))
            .unwrap_or_else(|| of_kind(Meta::Routing));
        let (parent, version) = (of_kind(Meta::Parent), of_kind(Meta::Version));
        let delete_by = names.conditions(&parameter.get("deleteBy"));
        let action_key = parameter.get("actionType");
        let action = action_key.choice(&Action::NAMES).unwrap_or(Action::Index);
        let splitter = splitter(&parameter.get("splitter"));
        let writes_nulls = parameter.get("enableWriteNull").boolean().unwrap_or(true);
        let takes_wider_rows = parameter.get("enableRedundantColumn").boolean().unwrap_or(false);

        let columns: Vec<_> = columns.into_iter().collect::<Option<_>>()?;
        let is_field =
            |at: &usize| !matches!(columns[*at].kind, Kind::Meta(_)) && !left_out.contains(at);
        let fields = Vec::from_iter((0..columns.len()).filter(is_field));
        for (count, &at) in fields.iter().enumerate() {
            let name = &columns[at].name;
            if name == "pk" && id.columns.is_empty() {
                entries[at].fault(message!("elasticsearch-column-named-pk"));
            } else if fields[..count].iter().any(|&earlier| columns[earlier].name == *name) {
                entries[at].fault(message!("elasticsearch-repeated-field", name));
            }
        }
        if id.columns.is_empty()
            && (matches!(action, Action::Update | Action::Delete) || !delete_by.is_empty())
        {
            action_key.fault(message!("elasticsearch-needs-id"));
        }
        if !version.columns.is_empty() && matches!(action, Action::Update | Action::Create) {
            action_key.fault(message!("elasticsearch-version-needs-index"));
        }
        Some(Self {
            columns,
            fields,
            id,
            parent,
            routing,
            version,
            action,
            delete_by,
            splitter: splitter?,
            writes_nulls,
            takes_wider_rows,
        })
    }

    /// The mapping of each field.
    pub(crate) fn properties(&self) -> Map<String, Value> {
        let columns = self.fields.iter().map(|&at| &self.columns[at]);
        columns.map(|column| (column.name.clone(), column.mapping.clone().into())).collect()
    }

    /// Whether a column's text is needed for the action.
    pub(crate) fn steers(&self, at: usize) -> bool {
        let joined = [&self.id, &self.parent, &self.routing, &self.version];
        joined.iter().any(|it| it.columns.contains(&at))
            || self.delete_by.iter().flatten().any(|condition| condition.column == at)
    }
}

fn asks_for_no_separator(parameter: &Param<'_>) -> bool {
    let inner = object(&parameter.get("primaryKeyInfo")).remove("fieldDelimiter");
    inner.is_some_and(|it| it == "")
        || parameter.get("fieldDelimiter").text().as_deref() == Some("")
}

fn splitter(param: &Param<'_>) -> Option<Regex> {
    let text = param.text().filter(|text| !text.is_empty()).unwrap_or_else(|| "-,-".to_owned());
    // Nobody means `|` or `.` as a pattern.
    let pattern = if text.chars().count() == 1 { regex::escape(&text) } else { text };
    let regex = Regex::new(&pattern).ok().filter(|regex| !regex.is_match(""));
    if regex.is_none() {
        param.fault(message!("elasticsearch-bad-splitter"));
    }
    regex
}

/// The names of the columns, by which other keys refer to them.
struct Names(Vec<String>);

impl Names {
    fn position(&self, name: &str, key: &Param<'_>) -> Option<usize> {
        let found = self.0.iter().position(|own| own == name);
        if found.is_none() {
            key.fault(message!("elasticsearch-not-a-column", name));
        }
        found
    }

    /// `None` for no names.
    fn joined(
        &self,
        names: impl Iterator<Item = String>,
        separator: String,
        key: &Param<'_>,
    ) -> Option<Joined> {
        let columns = Vec::from_iter(names.filter_map(|name| self.position(&name, key)));
        (!columns.is_empty()).then_some(Joined { columns, separator })
    }

    fn combined_id(&self, entry: &Param<'_>) -> Option<Joined> {
        let (key, separator) =
            (entry.get("combineFields"), entry.get("combineFieldsValueSeparator"));
        let separator =
            separator.text().filter(|it| !it.trim().is_empty()).unwrap_or_else(|| "-".to_owned());
        self.joined(key.texts().into_iter(), separator, &key)
    }

    fn primary_key(&self, parameter: &Param<'_>) -> Option<Joined> {
        let (key, outer) =
            (parameter.get("primaryKeyInfo"), parameter.get("fieldDelimiter").text());
        let info = object(&key);
        let separator = info.get("fieldDelimiter").filter(|it| !it.is_null()).map(plain).or(outer);
        self.joined(
            list(info.get("column")?).iter().map(plain),
            separator.unwrap_or_default(),
            &key,
        )
    }

    fn partition(&self, key: &Param<'_>) -> Option<Joined> {
        let entries = json_or_text(key)?;
        self.joined(list(&entries).iter().map(|entry| plain(&entry["name"])), String::new(), key)
    }

    fn conditions(&self, key: &Param<'_>) -> Vec<Vec<Condition>> {
        let Some(entries) = json_or_text(key) else { return Vec::new() };
        let of_entry = |entry: &Value| {
            let Some(members) = entry.as_object() else {
                key.fault(message!("elasticsearch-not-an-object"));
                return None;
            };
            let condition = |(name, values): (&String, _)| {
                let values = list(values).iter().map(plain).collect();
                Some(Condition { column: self.position(name, key)?, values })
            };
            members.iter().map(condition).collect()
        };
        list(&entries).iter().filter_map(of_entry).collect()
    }
}

/// A lone value counts as a list of one.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
