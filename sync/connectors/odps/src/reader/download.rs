//! A download, which is a snapshot of one partition, and the tasks that read it.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use async_trait::async_trait;
use dagferry_base::Message;
use dagferry_http::io_error;
use dagferry_sync_core::batch::{repeated, with_fields};
use dagferry_sync_core::{Context, Error, Output, ReadTask, Result};
use flate2::read::ZlibDecoder;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Method;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use serde::Deserialize;
use tokio::task::block_in_place;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::columns::{Columns, broken};
use super::{Layout, Origin};
use crate::client::bad_answer;
use crate::partition::Partition;
use crate::sql::Polling;
use crate::table::Table;
use crate::wire::{Decoder, ensure};

pub(crate) struct Download {
    partition: Partition,
    id: String,
    pub(crate) rows: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Session {
    #[serde(rename = "DownloadID")]
    id: String,
    status: String,
    record_count: Option<i64>,
}

impl Download {
    pub(crate) async fn open(table: &Table, partition: Partition, job: &Context) -> Result<Self> {
        let opened = Self::await_session(table, &partition, job).await;
        let (id, rows) = opened.map_err(|error| error.at(table.place(&partition)))?;
        Ok(Self { partition, id, rows })
    }

    async fn await_session(
        table: &Table,
        partition: &Partition,
        job: &Context,
    ) -> Result<(String, u64)> {
        let create = || async {
            let request = table.tunnel_request(Method::POST, partition).await?;
            table.client.json(request.flag("downloads").with("asyncmode", true)).await
        };
        let (mut session, mut polling): (Session, _) =
            (table.backoff.run(job, create).await?, Polling::new());
        while session.status.eq_ignore_ascii_case("initiating") {
            polling.pause(job).await?;
            let ask = || async {
                let request = table.tunnel_request(Method::GET, partition).await?;
                table.client.json(request.with("downloadid", &session.id)).await
            };
            session = table.backoff.run(job, ask).await?;
        }
        match session.record_count.map(u64::try_from) {
            Some(Ok(rows)) if session.status.eq_ignore_ascii_case("normal") => {
                Ok((session.id, rows))
            }
            _ => Err(bad_answer(session.status)),
        }
    }
}

pub(super) struct Task {
    pub(super) table: Arc<Table>,
    pub(super) layout: Arc<Layout>,
    pub(super) download: Arc<Download>,
    pub(super) rows: Range<u64>,
}

#[async_trait]
impl ReadTask for Task {
    fn label(&self) -> String {
        self.place().local().to_string()
    }

    fn place(&self) -> Message {
        self.table.place(&self.download.partition)
    }

    /// After a cut or a wrong checksum, it goes on from the first row that it has not sent.
    async fn read(&self, output: &mut Output) -> Result<()> {
        let (mut next, mut backoff) = (self.rows.start, self.table.backoff);
        while next < self.rows.end {
            let before = next;
            if let Err(error) = self.read_from(&mut next, output).await {
                output.context().check_cancelled()?;
                if next > before {
                    backoff = self.table.backoff;
                }
                backoff.after(error, output.context()).await?;
            }
        }
        Ok(())
    }
}

impl Task {
    async fn read_from(&self, next: &mut u64, output: &mut Output) -> Result<()> {
        let context = output.context().clone();
        let body = context.until_cancelled(self.request(*next, &context)).await?;
        block_in_place(|| {
            let mut decoder = Decoder::new(body);
            let mut columns = Columns::new(&self.layout.stored, context.formats());
            while *next < self.rows.end {
                let mut rows = 0;
                while *next + (rows as u64) < self.rows.end
                    && !output.is_full(rows, columns.bytes())
                {
                    ensure(columns.read_row(&mut decoder)?).map_err(broken)?;
                    rows += 1;
                }
                if *next + rows as u64 == self.rows.end {
                    ensure(!columns.read_row(&mut decoder)?).map_err(broken)?;
                }
                output.send_blocking(self.batch(&columns.finish()?, rows)?)?;
                *next += rows as u64;
                let total = self.rows.end - self.rows.start;
                output.set_fraction((*next - self.rows.start) as f64 / total as f64);
            }
            Ok(())
        })
    }

    async fn request(&self, start: u64, context: &Context) -> Result<Box<dyn Read + Send>> {
        let Download { partition, id, .. } = &*self.download;
        let names = Vec::from_iter(self.layout.stored.iter().map(|(name, _)| name.as_str()));
        let mut request = (self.table.tunnel_request(Method::GET, partition).await?)
            .flag("data")
            .with("downloadid", id)
            .with("rowrange", format_args!("({start},{})", self.rows.end - start))
            .with("columns", names.join(","));
        if self.table.compresses {
            request = request.header(ACCEPT_ENCODING.as_str(), "deflate");
        }
        let response = self.table.client.send(request).await?;
        let is_compressed =
            response.headers().get(CONTENT_ENCODING).is_some_and(|it| it == "deflate");
        let chunks = response.bytes_stream().map_err(io_error);
        let chunks = chunks.take_until(context.cancellation().clone().cancelled_owned()).boxed();
        let body = SyncIoBridge::new(StreamReader::new(chunks));
        Ok(if is_compressed { Box::new(ZlibDecoder::new(body)) } else { Box::new(body) })
    }

    fn batch(&self, stored: &[ArrayRef], rows: usize) -> Result<RecordBatch> {
        let constant = |text: &str| repeated(&StringArray::from(vec![text]), rows);
        let columns = self.layout.outputs.iter().map(|origin| match origin {
            Origin::Stored(index) => Ok(Arc::clone(&stored[*index])),
            Origin::PartitionLevel(level) => constant(&self.download.partition.0[*level].1),
            Origin::Constant(text) => constant(text),
        });
        let columns: Vec<_> = columns.collect::<Result<_, Error>>()?;
        // A batch's times or texts may need another type than the column's usual one.
        let fields = (self.layout.schema.fields().iter().zip(&columns))
            .map(|(field, column)| (**field).clone().with_data_type(column.data_type().clone()));
        with_fields(fields.collect(), rows, columns)
    }
}
