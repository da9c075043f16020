//! Looks at indexes, creates them, and changes their aliases.

use dagferry_base::message;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};
use reqwest::{Method, StatusCode};
use serde_json::{Map, Value, json};

use crate::cluster::Answer;
use crate::config::Config;

/// Index names, each with its `aliases`, `mappings` and `settings`.
pub(crate) type Found = Map<String, Value>;

#[derive(Clone, Copy)]
pub(crate) struct Indexes<'a> {
    pub(crate) config: &'a Config,
    /// `None` from Elasticsearch 7 on.
    pub(crate) mapping_type: Option<&'a str>,
    pub(crate) job: &'a Context,
}

impl Indexes<'_> {
    /// Tries each node, so the request must be safe to repeat.
    pub(crate) async fn ask(self, method: Method, path: &[&str], body: &Value) -> Result<Answer> {
        let Config { cluster, setup_backoff, .. } = self.config;
        let mut backoff = *setup_backoff;
        backoff.retries += cluster.node_count() - 1;
        backoff
            .run(self.job, || async {
                cluster.ask(method.clone(), path, body).await?.unless_busy()
            })
            .await
    }

    /// The index of this name, or those behind an alias of this name.
    pub(crate) async fn find(self, name: &str) -> Result<Found> {
        self.get(&[name]).await
    }

    pub(crate) async fn get(self, path: &[&str]) -> Result<Found> {
        let answer = self.ask(Method::GET, path, &Value::Null).await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(Found::new());
        }
        Ok(answer.json()?.as_object().cloned().unwrap_or_default())
    }

    /// `replaced` describes the index whose settings it keeps, or is null.
    pub(crate) async fn create(self, name: &str, replaced: &Value) -> Result<()> {
        let mut settings = Map::new();
        flatten("index", &replaced["settings"], &mut settings);
        let is_kept = |key: &str, kept: &String| {
            let rest = key.strip_prefix("index.").and_then(|key| key.strip_prefix(kept.as_str()));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        settings.retain(|key, _| self.config.kept_settings.iter().any(|kept| is_kept(key, kept)));
        flatten("index", &self.config.settings.clone().into(), &mut settings);
        let mut body = json!({"settings": settings});
        if !self.config.is_dynamic {
            let mapping = self.mapping(self.config.layout.properties());
            body["mappings"] =
                self.mapping_type.map_or(mapping.clone(), |kind| json!({kind: mapping}));
        }
        let answer = self.ask(Method::PUT, &[name], &body).await?;
        // Another load, or an earlier try, has made it.
        let exists = answer.error()["type"]
            .as_str()
            .is_some_and(|it| it.ends_with("already_exists_exception"));
        if exists { Ok(()) } else { answer.bytes().map(drop) }
    }

    /// Maps the job's fields that an index lacks. The others stay as they are.
    pub(crate) async fn add_fields(self, name: &str, found: &Found) -> Result<()> {
        let has = |index: &Value, field: &str| {
            let mappings = &index["mappings"];
            let mapping = self.mapping_type.map_or(mappings, |kind| &mappings[kind]);
            !field.split('.').fold(mapping, |outer, part| &outer["properties"][part]).is_null()
        };
        let mut missing = self.config.layout.properties();
        missing.retain(|field, _| !found.values().any(|index| has(index, field)));
        if self.config.is_dynamic || missing.is_empty() {
            return Ok(());
        }
        let path = Vec::from_iter([name, "_mapping"].into_iter().chain(self.mapping_type));
        self.ask(Method::PUT, &path, &self.mapping(missing)).await?.bytes().map(drop)
    }

    fn mapping(self, properties: Map<String, Value>) -> Value {
        let mut mapping = json!({"properties": properties});
        if let Some(mode) = &self.config.dynamic_mode {
            mapping["dynamic"] = json!(mode);
        }
        mapping
    }

    pub(crate) async fn delete(self, name: &str) -> Result<()> {
        // This must work after the job was cancelled, so it is tried only once.
        let answer = self.config.cluster.ask(Method::DELETE, &[name], &Value::Null).await?;
        if answer.status == StatusCode::NOT_FOUND { Ok(()) } else { answer.bytes().map(drop) }
    }

    /// Makes all documents visible to searches.
    pub(crate) async fn refresh(self, name: &str) -> Result<()> {
        self.ask(Method::POST, &[name, "_refresh"], &Value::Null).await?.bytes().map(drop)
    }

    pub(crate) async fn count(self, name: &str) -> Result<u64> {
        self.refresh(name).await?;
        Ok(self.get(&[name, "_count"]).await?.get("count").and_then(Value::as_u64).unwrap_or(0))
    }

    /// The actions that give the job's `alias` to these indexes. `leaving` are about to be deleted.
    pub(crate) async fn alias_actions(
        self,
        indexes: &[&str],
        leaving: &Found,
    ) -> Result<Vec<Value>> {
        let Some(alias) = &self.config.alias else { return Ok(Vec::new()) };
        let mut actions = Vec::from_iter(
            indexes.iter().map(|index| json!({"add": {"index": index, "alias": alias}})),
        );
        if self.config.is_alias_exclusive {
            let holders = self.get(&["_alias", alias]).await?;
            let others = holders
                .keys()
                .filter(|it| !indexes.contains(&it.as_str()) && !leaving.contains_key(*it));
            actions.extend(others.map(|index| json!({"remove": {"index": index, "alias": alias}})));
        }
        Ok(actions)
    }

    /// The server applies all actions or none.
    pub(crate) async fn change_aliases(self, actions: Vec<Value>) -> Result<()> {
        if actions.is_empty() {
            return Ok(());
        }
        let answer = self
            .config
            .cluster
            .ask(Method::POST, &["_aliases"], &json!({"actions": actions}))
            .await;
        match answer.and_then(Answer::json) {
            Ok(answer) if answer["acknowledged"] == true => Ok(()),
            Ok(_) => Err(Error::outcome_unknown(message!("elasticsearch-not-acknowledged"))),
            Err(error) if error.kind() == ErrorKind::Transient => {
                Err(error.with_kind(ErrorKind::OutcomeUnknown))
            }
            Err(error) => Err(error),
        }
    }
}

/// Gives each setting its full name, such as `index.number_of_shards`, however the job nests it.
fn flatten(name: &str, value: &Value, flat: &mut Map<String, Value>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                let is_full = name == "index" && key.split('.').next() == Some("index");
                let key = if is_full { key.clone() } else { format!("{name}.{key}") };
                flatten(&key, member, flat);
            }
        }
        Value::Null => {}
        _ => drop(flat.insert(name.to_owned(), value.clone())),
    }
}
