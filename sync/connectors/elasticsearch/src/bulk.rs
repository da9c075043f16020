//! Sends bulk requests. Each item has a status, and only those that the server put off are sent again.

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use bytes::Bytes;
use dagferry_base::{Message, ToMessage, message};
use dagferry_http::status_error;
use dagferry_sync_core::value::Rejected;
use dagferry_sync_core::{Context, Error, ErrorKind, Repeat, Result, WriteTask};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{describe, unreadable};
use crate::config::Config;
use crate::encode::{Item, MadeUpIds, encode};
use crate::layout::Action;

const WANTED_PARTS: (&str, &str) = ("filter_path", "errors,items.*.status,items.*.error");

/// They come with the status 400, but are no fault of the row.
const FAULTS_OF_THE_INDEX: [&str; 3] =
    ["index_closed_exception", "invalid_index_name_exception", "validation_exception"];

pub(crate) struct Task {
    pub(crate) config: Arc<Config>,
    /// The index, and the mapping type if the server has those.
    pub(crate) path: Vec<String>,
    pub(crate) ids: MadeUpIds,
    pub(crate) context: Context,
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
            let rejected = self.store(&body, items.to_vec()).await?;
            self.context.report_rejected(&batch, rejected)?;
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

impl Task {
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
        let path = Vec::from_iter(self.path.iter().map(String::as_str).chain(["_bulk"]));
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
