//! Sends bulk requests. Each item has a status, and only those that the server put off are sent again.

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use bytes::Bytes;
use dagferry_base::{Message, ToMessage, message};
use dagferry_http::status_error;
use dagferry_sync_core::value::Rejected;
use dagferry_sync_core::{Context, Error, ErrorKind, Notice, Repeat, Result, WriteTask};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{describe, unreadable};
use crate::config::Config;
use crate::encode::{Item, MadeUpIds, encode};
use crate::index::Indexes;
use crate::layout::Action;
use crate::mapping::Mapping;

const WANTED_PARTS: (&str, &str) = ("filter_path", "errors,items.*.status,items.*.error");

/// They come with the status 400, but are no fault of the row.
const FAULTS_OF_THE_INDEX: [&str; 3] =
    ["index_closed_exception", "invalid_index_name_exception", "validation_exception"];

pub(crate) struct Task {
    config: Arc<Config>,
    index: String,
    mapping_type: Option<String>,
    mapping: Mapping,
    ids: MadeUpIds,
    context: Context,
}

#[derive(Deserialize)]
struct Reply {
    items: Vec<Outcome>,
}

#[derive(Deserialize)]
struct Outcome {
    #[serde(alias = "create", alias = "update", alias = "delete")]
    index: Status,
}

#[derive(Deserialize)]
struct Status {
    status: u16,
    error: Option<Value>,
}

#[async_trait]
impl WriteTask for Task {
    async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let (body, items) = encode(&batch, &self.config.layout, &mut self.ids, &self.context)?;
        for items in items.chunks(self.config.batch_rows) {
            let (items, mut unmapped) = self.screen(&batch, &body, items)?;
            if items.is_empty() {
                continue;
            }
            let rejected = self.store(&body, items).await?;
            let refused = self.context.report_rejected(&batch, rejected)?;
            unmapped.retain(|(row, _)| refused.binary_search(row).is_err());
            // The server maps a new field by its first value, so 1 makes a `long` that cuts 1.5.
            if !unmapped.is_empty() && self.learn_mapping().await? {
                for (_, document) in unmapped {
                    self.mapping.check(document).map_err(|reason| {
                        Error::permanent(message!("elasticsearch-guessed-type", reason))
                    })?;
                }
            }
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    async fn abandon(&mut self) -> Repeat {
        self.config.repeat_of_rows()
    }
}

/// Documents, each with its row.
type Documents<'a> = Vec<(usize, &'a [u8])>;

impl Task {
    pub(crate) async fn open(
        config: Arc<Config>,
        index: String,
        mapping_type: Option<String>,
        context: Context,
    ) -> Result<Self> {
        let (mapping, ids) = (Mapping::default(), MadeUpIds::new());
        let mut task = Self { config, index, mapping_type, mapping, ids, context };
        task.learn_mapping().await?;
        Ok(task)
    }

    /// Gives whether it has changed.
    async fn learn_mapping(&mut self) -> Result<bool> {
        let mapping_type = self.mapping_type.as_deref();
        let indexes = Indexes { config: &self.config, mapping_type, job: &self.context };
        let mapping = Mapping::of(&indexes.find(&self.index).await?, &self.index, mapping_type);
        Ok(std::mem::replace(&mut self.mapping, mapping) != self.mapping)
    }

    /// Gives the items to send, and the documents among them that have unmapped fields.
    /// The other items are dirty.
    fn screen<'a>(
        &self,
        batch: &RecordBatch,
        body: &'a [u8],
        items: &[Item],
    ) -> Result<(Vec<Item>, Documents<'a>)> {
        let (mut kept, mut unmapped, mut rejected) = (Vec::new(), Vec::new(), Vec::new());
        let mut rounded = 0;
        for item @ &Item { row, .. } in items {
            if let Some(document) = item.document.clone().map(|place| &body[place]) {
                match self.mapping.check(document) {
                    Ok(findings) => {
                        rounded += findings.rounded;
                        unmapped.extend(findings.has_unmapped_field.then_some((row, document)));
                    }
                    Err(reason) => {
                        rejected.push(Rejected { row, reason });
                        continue;
                    }
                }
            }
            kept.push(item.clone());
        }
        self.context.notice(Notice::RoundedFloat, rounded);
        self.context.report_rejected(batch, rejected)?;
        Ok((kept, unmapped))
    }

    /// Gives the items that the server refuses.
    async fn store(&self, body: &Bytes, mut items: Vec<Item>) -> Result<Vec<Rejected>> {
        let (mut backoff, mut rejected, mut may_be_stored) =
            (self.config.bulk_backoff, Vec::new(), false);
        loop {
            let error = match self.context.until_cancelled(self.send(body, &items)).await {
                Ok(statuses) => {
                    match self.sort_out(&mut items, statuses, may_be_stored, &mut rejected)? {
                        Some(error) => error,
                        None => return Ok(rejected),
                    }
                }
                Err(error) => {
                    may_be_stored = true;
                    error
                }
            };
            match backoff.after(error, &self.context).await {
                Ok(()) => {}
                Err(error)
                    if error.kind() == ErrorKind::Transient && self.config.ignores_write_errors =>
                {
                    let reason = error.to_message();
                    rejected.extend(
                        items.iter().map(|it| Rejected { row: it.row, reason: reason.clone() }),
                    );
                    return Ok(rejected);
                }
                // The task's own retry would only wait as long again.
                Err(error) if error.kind() == ErrorKind::Transient => {
                    return Err(error.with_kind(ErrorKind::Fatal));
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn send(&self, body: &Bytes, items: &[Item]) -> Result<Vec<Outcome>> {
        let lines = match items {
            [first, .., last]
                if items.windows(2).all(|pair| pair[0].lines.end == pair[1].lines.start) =>
            {
                body.slice(first.lines.start..last.lines.end)
            }
            _ => items.iter().flat_map(|item| &body[item.lines.clone()]).copied().collect(),
        };
        let path = [Some(self.index.as_str()), self.mapping_type.as_deref(), Some("_bulk")];
        let path = Vec::from_iter(path.into_iter().flatten());
        let complete = |request: RequestBuilder| {
            let request = request.query(&self.config.url_parameters).query(&[WANTED_PARTS]);
            request.header(CONTENT_TYPE, "application/x-ndjson").body(lines)
        };
        let answer = self.config.cluster.send(Method::POST, &path, complete).await?.bytes()?;
        let reply: Reply = serde_json::from_slice(&answer).map_err(unreadable)?;
        match reply.items.len() == items.len() {
            true => Ok(reply.items),
            false => Err(unreadable("_bulk")),
        }
    }

    /// Leaves the items to send again, and gives the reason for one of them.
    fn sort_out(
        &self,
        items: &mut Vec<Item>,
        outcomes: Vec<Outcome>,
        may_be_stored: bool,
        rejected: &mut Vec<Rejected>,
    ) -> Result<Option<Error>> {
        let mut reason_to_wait = None;
        for (item, Outcome { index: Status { status, error } }) in
            std::mem::take(items).into_iter().zip(outcomes)
        {
            let Some(error) = error else { continue };
            let is_of_row = !FAULTS_OF_THE_INDEX.iter().any(|kind| error["type"] == *kind);
            let refusal = || -> Message {
                message!("elasticsearch-document-refused", reason = describe(&error))
            };
            match status {
                409 if may_be_stored && self.config.layout.action == Action::Create => {}
                400 if is_of_row && !self.config.ignores_parse_errors => {
                    return Err(Error::permanent(refusal()));
                }
                400 | 409 if is_of_row => {
                    rejected.push(Rejected { row: item.row, reason: refusal() })
                }
                _ => {
                    let error = status_error(
                        StatusCode::from_u16(status).map_err(unreadable)?,
                        &describe(&error),
                    );
                    if error.kind() != ErrorKind::Transient {
                        return Err(error);
                    }
                    reason_to_wait = Some(error);
                    items.push(item);
                }
            }
        }
        Ok(reason_to_wait)
    }
}
