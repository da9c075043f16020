//! The tunnel's uploads: one for each partition, with numbered blocks and one commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use dagferry_base::message;
use dagferry_sync_core::pipeline::lock;
use dagferry_sync_core::{Context, Error, ErrorKind, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::CONTENT_ENCODING;
use reqwest::{Body, Method};
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::stage::{Block, Blocks};
use crate::client::{Request, is_missing_partition};
use crate::partition::Partition;
use crate::sql::MAXCOMPUTE;
use crate::table::Table;

/// Both are MaxCompute's limits.
const MAX_BLOCKS: u32 = 20_000;
const MAX_PARTITIONS: usize = 10_000;
const REQUESTS_AT_ONCE: usize = 4;

pub(super) struct Uploads {
    table: Arc<Table>,
    /// The names that the fields of the rows stand for.
    columns: Vec<String>,
    overwrites: bool,
    all: Mutex<BTreeMap<Partition, Arc<Upload>>>,
}

struct Upload {
    partition: Partition,
    id: OnceCell<String>,
    blocks: AtomicU32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Session {
    #[serde(rename = "UploadID", default)]
    id: String,
    status: String,
    #[serde(default)]
    schema: Schema,
    #[serde(default)]
    uploaded_block_list: Vec<Received>,
}

#[derive(Default, Deserialize)]
struct Schema {
    columns: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Received {
    #[serde(rename = "BlockID")]
    id: u32,
}

impl Uploads {
    pub(super) fn new(table: Arc<Table>, columns: Vec<String>, overwrites: bool) -> Self {
        Self { table, columns, overwrites, all: Mutex::default() }
    }

    pub(super) fn partitions(&self) -> BTreeSet<Partition> {
        lock(&self.all).keys().cloned().collect()
    }

    fn list(&self) -> Vec<Arc<Upload>> {
        lock(&self.all).values().cloned().collect()
    }

    pub(super) async fn send(&self, blocks: Blocks, job: &Context) -> Result<()> {
        let mut work = Vec::new();
        for (partition, block) in blocks.into_list() {
            let mut all = lock(&self.all);
            let new =
                || Upload { partition: partition.clone(), id: OnceCell::new(), blocks: 0.into() };
            work.push((
                Arc::clone(all.entry(partition.clone()).or_insert_with(|| new().into())),
                block,
            ));
            if all.len() > MAX_PARTITIONS {
                return Err(Error::permanent(message!(
                    "odps-too-many-partitions",
                    limit = MAX_PARTITIONS
                )));
            }
        }
        let sending = Vec::from_iter(work.iter().map(|(upload, block)| async {
            self.send_block(upload, block, job).await.map_err(|error| self.locate(error, upload))
        }));
        stream::iter(sending).buffer_unordered(REQUESTS_AT_ONCE).try_collect().await
    }

    async fn send_block(&self, upload: &Upload, block: &Block, job: &Context) -> Result<()> {
        upload.id.get_or_try_init(|| self.open(&upload.partition, job)).await?;
        let number = upload.blocks.fetch_add(1, SeqCst);
        if number >= MAX_BLOCKS {
            return Err(Error::permanent(message!("odps-too-many-blocks", limit = MAX_BLOCKS)));
        }
        // A block that is sent again takes the place of the one with its number.
        let put = || async {
            let mut request = self.request(Method::PUT, upload).await?.with("blockid", number);
            if self.table.compresses {
                request = request.header(CONTENT_ENCODING.as_str(), "deflate");
            }
            let body = Body::wrap_stream(stream::iter(block.chunks(self.table.compresses)));
            self.table.client.text(request.body("application/octet-stream", body)).await
        };
        self.table.backoff.run(job, put).await.map(drop)
    }

    async fn open(&self, partition: &Partition, job: &Context) -> Result<String> {
        let table = &self.table;
        let create = || async {
            let request = table.tunnel_request(Method::POST, partition).await?.flag("uploads");
            let request = if self.overwrites { request.with("overwrite", true) } else { request };
            table.client.json::<Session>(request).await
        };
        let session = match table.backoff.run(job, create).await {
            Err(error) if is_missing_partition(&error) => {
                self.add_partition(partition, job).await?;
                table.backoff.run(job, create).await?
            }
            session => session?,
        };
        let now = session.schema.columns.iter().map(|column| column.name.to_lowercase());
        if !now.take(self.columns.len()).eq(self.columns.iter().map(|name| name.to_lowercase())) {
            return Err(Error::fatal(message!("odps-table-changed")));
        }
        Ok(session.id)
    }

    async fn add_partition(&self, partition: &Partition, job: &Context) -> Result<()> {
        let (Table { project, name, backoff, .. }, dialect) = (&*self.table, &MAXCOMPUTE);
        let levels = (partition.0.iter())
            .map(|(key, value)| format!("{}={}", dialect.identifier(key), dialect.literal(value)));
        let levels = Vec::from_iter(levels).join(", ");
        let sql = format!("ALTER TABLE {project}.`{name}` ADD IF NOT EXISTS PARTITION ({levels})");
        job.info(message!("odps-running", sql));
        backoff.run(job, || self.table.run(&sql, job)).await
    }

    /// A commit takes whatever blocks the server has, so they must be just ours.
    pub(super) async fn check(&self, job: &Context) -> Result<()> {
        for upload in self.list() {
            let session = self.table.backoff.run(job, || self.ask(&upload)).await;
            let received =
                session.map_err(|error| self.locate(error, &upload))?.uploaded_block_list;
            let received = BTreeSet::from_iter(received.iter().map(|block| block.id));
            if !received.into_iter().eq(0..upload.blocks.load(SeqCst)) {
                return Err(self.locate(Error::fatal(message!("odps-blocks-differ")), &upload));
            }
        }
        Ok(())
    }

    pub(super) async fn commit(&self, job: &Context) -> Result<()> {
        for upload in self.list() {
            self.commit_one(&upload, job).await.map_err(|error| self.locate(error, &upload))?;
            job.note_committed_change();
        }
        Ok(())
    }

    /// An upload can be committed only once, so asking again cannot double its rows.
    async fn commit_one(&self, upload: &Upload, job: &Context) -> Result<()> {
        let (mut backoff, mut is_in_doubt) = (self.table.backoff, false);
        loop {
            let request = self.request(Method::POST, upload).await?;
            let Err(mut error) = self.table.client.send(request).await else { return Ok(()) };
            is_in_doubt |= error.kind() == ErrorKind::Transient;
            if !is_in_doubt {
                return Err(error);
            }
            match self.ask(upload).await.map(|session| session.status.to_lowercase()).as_deref() {
                Ok("closed") => return Ok(()),
                Ok("closing") | Err(_) => error = error.with_kind(ErrorKind::Transient),
                Ok(_) => {}
            }
            let waited = backoff.after(error, job).await;
            waited
                .map_err(|error| Error::outcome_unknown(message!("odps-commit-unknown", error)))?;
        }
    }

    async fn ask(&self, upload: &Upload) -> Result<Session> {
        self.table.client.json(self.request(Method::GET, upload).await?).await
    }

    async fn request(&self, method: Method, upload: &Upload) -> Result<Request> {
        let id = upload.id.get().ok_or_else(|| Error::internal("the upload is not open"))?;
        Ok(self.table.tunnel_request(method, &upload.partition).await?.with("uploadid", id))
    }

    fn locate(&self, error: Error, upload: &Upload) -> Error {
        error.at(self.table.place(&upload.partition))
    }
}
