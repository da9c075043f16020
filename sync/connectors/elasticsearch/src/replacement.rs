//! `truncate`: a new index is filled, and then takes the old one's name as an alias.

use dagferry_base::message;
use dagferry_sync_core::{Error, Result};
use jiff::Timestamp;
use regex::Regex;
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value, json};

use crate::index::{Found, Indexes};

const MARK: &str = "-dagferry-";
/// Nothing tells whether the load of an unfinished index lives, so it is given this long.
const ABANDONED_AFTER_SECONDS: i64 = 24 * 3600;

pub(crate) struct Replacement {
    pub(crate) name: String,
    id: Option<Value>,
    /// Those that a template gave it. They wait for the commit.
    aliases: Map<String, Value>,
    /// The id of the old index, and its number of documents, when the load began.
    before: Option<(Value, u64)>,
}

impl Replacement {
    pub(crate) fn of(index: &str) -> Self {
        let name =
            format!("{index}{MARK}{}-{:08x}", Timestamp::now().as_second(), fastrand::u32(..));
        Self { name, id: None, aliases: Map::new(), before: None }
    }

    /// The index that `truncate` deletes, if there is one.
    pub(crate) async fn old(indexes: Indexes<'_>) -> Result<Found> {
        let index = &indexes.config.index;
        let found = indexes.find(index).await?;
        match found.keys().find(|name| *name != index && started_at(name, index).is_none()) {
            Some(other) => {
                Err(Error::bad_job(message!("elasticsearch-truncates-alias", index, other)))
            }
            None => Ok(found),
        }
    }

    /// A template that is meant for the index must also match its replacement.
    pub(crate) async fn check_templates(&self, indexes: Indexes<'_>) -> Result<()> {
        let query = |request: RequestBuilder| request.query(&[("format", "json")]);
        let answer =
            indexes.config.cluster.send(Method::GET, &["_cat", "templates"], query).await?;
        // A user who may only write cannot list them.
        let templates = answer.json().unwrap_or_default();
        for template in templates.as_array().into_iter().flatten() {
            let patterns = template["index_patterns"].as_str().or(template["template"].as_str());
            let globs = patterns.unwrap_or_default().trim_matches(['[', ']']).split(", ");
            let regexes =
                Vec::from_iter(globs.map(|glob| regex::escape(glob).replace(r"\*", ".*")));
            let regex =
                Regex::new(&format!("^({})$", regexes.join("|"))).map_err(Error::internal)?;
            let index = &indexes.config.index;
            if regex.is_match(index) && !regex.is_match(&self.name) {
                let (template, pattern) =
                    (template["name"].as_str().unwrap_or_default(), format!("{index}{MARK}*"));
                return Err(Error::bad_job(message!(
                    "elasticsearch-template-misses",
                    template,
                    pattern
                )));
            }
        }
        Ok(())
    }

    pub(crate) async fn create(&mut self, indexes: Indexes<'_>) -> Result<()> {
        let old = Self::old(indexes).await?;
        self.check_templates(indexes).await?;
        delete_abandoned(indexes).await?;
        self.before = measure(indexes, &old).await?;
        indexes.create(&self.name, old.values().next().unwrap_or(&Value::Null)).await?;
        let created = indexes.find(&self.name).await?.remove(&self.name).unwrap_or_default();
        self.id = Some(id_of(&created));
        self.aliases = created["aliases"].as_object().cloned().unwrap_or_default();
        let removals = self
            .aliases
            .keys()
            .map(|alias| json!({"remove": {"index": self.name, "alias": alias}}));
        indexes
            .change_aliases(removals.collect())
            .await
            .map_err(|error| Error::fatal(error.message().clone()))?;
        self.hide(indexes, true).await
    }

    /// Keeps it out of searches by a pattern. An index that is created hidden gets no global template.
    pub(crate) async fn hide(&self, indexes: Indexes<'_>, is_hidden: bool) -> Result<()> {
        let setting = json!({"index.hidden": is_hidden});
        // Before Elasticsearch 7.7 there is no such setting, and the answer is an error.
        indexes.ask(Method::PUT, &[&self.name, "_settings"], &setting).await.map(drop)
    }

    /// The alias actions that put it in the old index's place.
    pub(crate) async fn actions(&self, indexes: Indexes<'_>) -> Result<Vec<Value>> {
        let (index, name) = (&indexes.config.index, &self.name);
        // A bulk request creates a missing index, so a deletion would otherwise go unnoticed.
        if indexes.find(name).await?.get(name).map(id_of) != self.id {
            return Err(Error::fatal(message!("elasticsearch-new-index-lost", name)));
        }
        indexes.refresh(name).await?;
        let old = Self::old(indexes).await?;
        let has_grown = match (&self.before, measure(indexes, &old).await?) {
            (Some((old_id, old_size)), Some((id, size))) if *old_id == id => size > *old_size,
            // A load that has replaced it since counts as the one before this.
            (_, now) => now.is_some() && old.contains_key(index),
        };
        if has_grown {
            return Err(Error::fatal(message!("elasticsearch-index-changed", index)));
        }
        let mut aliases = self.aliases.clone();
        aliases.extend(old.values().filter_map(|it| it["aliases"].as_object().cloned()).flatten());
        aliases.entry(index).or_insert_with(|| json!({}));
        let mut actions =
            Vec::from_iter(old.keys().map(|old| json!({"remove_index": {"index": old}})));
        actions.extend(indexes.alias_actions(&[name], &old).await?);
        actions.extend(aliases.into_iter().map(|(alias, mut definition)| {
            (definition["index"], definition["alias"]) = (json!(name), json!(alias));
            json!({"add": definition})
        }));
        Ok(actions)
    }
}

fn id_of(index: &Value) -> Value {
    index["settings"]["index"]["uuid"].clone()
}

async fn measure(indexes: Indexes<'_>, found: &Found) -> Result<Option<(Value, u64)>> {
    let Some((name, index)) = found.iter().next() else { return Ok(None) };
    Ok(Some((id_of(index), indexes.count(name).await?)))
}

/// When the load began that made this replacement of `index`. `None` if it is none.
fn started_at(name: &str, index: &str) -> Option<i64> {
    name.strip_prefix(index)?.strip_prefix(MARK)?.split_once('-')?.0.parse().ok()
}

/// Deletes what killed loads have left.
async fn delete_abandoned(indexes: Indexes<'_>) -> Result<()> {
    let Indexes { config, .. } = indexes;
    let (pattern, limit) = (
        format!("{}{MARK}*", config.index),
        Timestamp::now().as_second() - ABANDONED_AFTER_SECONDS,
    );
    let query = |request: RequestBuilder| request.query(&[("expand_wildcards", "all")]);
    let found = config.cluster.send(Method::GET, &[&pattern], query).await?.json()?;
    for (name, index) in found.as_object().into_iter().flatten() {
        let is_unused = index["aliases"].as_object().is_some_and(Map::is_empty);
        if is_unused && started_at(name, &config.index).is_some_and(|start| start < limit) {
            indexes.delete(name).await?;
        }
    }
    Ok(())
}
