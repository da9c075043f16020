//! Opening the connections that the slot is read through.

use std::time::Duration;

use dagferry_base::message;
use dagferry_sync_core::Result;
use tokio::time::timeout;

use super::bulk::{self, BulkRead};
use super::slot::with_grant;
use super::socket::Socket;
use super::stream::{MAX_SILENCE, Stream, stopped};
use super::{Wal, format};
use crate::POSTGRES;
use crate::connection::PostgresConnection;

/// The settings that decide how values are printed. The log must print them as a query does.
const PRINTING: &str = "SELECT name, setting FROM pg_settings WHERE name IN ('client_encoding', \
    'DateStyle', 'IntervalStyle', 'TimeZone', 'extra_float_digits', 'bytea_output', 'lc_monetary', 'search_path')";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);

impl Wal {
    /// Replication is started even behind a bulk read, since only that acknowledges positions.
    pub(super) async fn open_stream(&mut self, from: u64) -> Result<Stream> {
        let job = self.job.clone();
        let open = async {
            let bulk = self.start_bulk_read(from).await?;
            let socket = self.start_replication(if bulk.is_some() { self.end } else { from });
            Ok(Stream::new(bulk, socket.await?))
        };
        job.until_cancelled(open).await.map_err(|error| error.at(self.session.database()))
    }

    async fn start_bulk_read(&mut self, from: u64) -> Result<Option<BulkRead>> {
        if !self.slot.state.is_some_and(|slot| bulk::is_worthwhile(slot, from, self.end)) {
            return Ok(None);
        }
        self.job.info(message!("wal-reading-in-bulk", megabytes = (self.end - from) >> 20));
        let socket = self.connect(("statement_timeout", "0")).await?;
        let started = timeout(MAX_SILENCE, BulkRead::start(socket, &self.slot.name, self.end));
        match started.await.map_err(|_| stopped())? {
            // Such as `temp_file_limit`. A fault of the slot shows again in replication.
            Err(error) => {
                self.job.warn(message!("wal-bulk-read-failed", error));
                self.slot.wait_until_free(&mut self.session).await.map(|()| None)
            }
            Ok(read) => Ok(Some(read)),
        }
    }

    async fn start_replication(&mut self, from: u64) -> Result<Socket> {
        let name = POSTGRES.identifier(&self.slot.name);
        let command = format!(
            "START_REPLICATION SLOT {name} LOGICAL {} (proto_version '1', publication_names {})",
            format(from),
            POSTGRES.literal(&name),
        );
        let mut socket = self.connect(("replication", "database")).await?;
        timeout(CONNECT_TIMEOUT, socket.start_copy(&command)).await.map_err(|_| stopped())??;
        Ok(socket)
    }

    async fn connect(&mut self, setting: (&str, &str)) -> Result<Socket> {
        let printing = self.session.query(PRINTING).await?;
        let settings: Vec<_> =
            printing.values(0).zip(printing.values(1)).chain([setting]).collect();
        let session = self.source.connect(self.session.database(), &self.job).await?;
        let connection = session.into_connection::<PostgresConnection>();
        let PostgresConnection { config, connector, .. } =
            *connection.expect("a server's change source is given its own sessions");
        let opened =
            timeout(CONNECT_TIMEOUT, Socket::open(&config, connector.tls, &settings)).await;
        opened.map_err(|_| stopped())?.map_err(with_grant)
    }
}
