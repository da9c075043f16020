//! What only the master can tell or do.

use std::time::{Duration, Instant};

use dagferry_base::{Message, message};
use dagferry_sync_core::{Context, Error, Result};
use tokio::time::sleep;

use super::Table;
use super::proto::{
    Descriptors, Procedure, ProcedureResult, RUNNING, TableRequest, TruncateRequest,
};
use super::regions::table_missing;
use super::rpc::Connection;

impl Table {
    /// Works on a disabled table too, such as one that a killed load was about to truncate.
    pub(crate) async fn require_families(&self, wanted: &[&str], job: &Context) -> Result<()> {
        let describe = || async {
            let request = TableRequest { table: self.name.to_proto() };
            self.master().await?.call::<Descriptors>("GetTableDescriptors", &request).await
        };
        let schema = self.backoff().run(job, describe).await?.table;
        let table = self.name.to_string();
        let families = schema.ok_or_else(|| table_missing(&table))?.families;
        let known = Vec::from_iter(families.iter().map(|it| String::from_utf8_lossy(&it.name)));
        match wanted.iter().find(|&family| known.iter().all(|it| it != family)) {
            None => Ok(()),
            Some(&family) => {
                let known = Message::list(&known);
                Err(Error::permanent(message!("hbase-family-missing", table, family, known)))
            }
        }
    }

    /// Keeps the regions' boundaries. The table is enabled afterwards.
    pub(crate) async fn truncate(&self, job: &Context) -> Result<()> {
        let truncate = || async {
            let mut master = self.master().await?;
            let disable = TableRequest { table: self.name.to_proto() };
            match run(&mut master, "DisableTable", &disable).await {
                Err(error) if error.message().code() == "hbase-not-enabled" => {}
                disabled => disabled?,
            }
            let truncate = TruncateRequest { table: self.name.to_proto(), keep_regions: true };
            run(&mut master, "truncateTable", &truncate).await
        };
        self.backoff().run(job, truncate).await?;
        self.forget_regions().await;
        Ok(())
    }

    async fn master(&self) -> Result<Connection> {
        let server = self.cluster.server_in("master").await?;
        Connection::open(&server, "MasterService", self.cluster.settings.call_timeout).await
    }
}

/// An old master answers when it has finished, and names no procedure.
async fn run(master: &mut Connection, method: &str, request: &impl prost::Message) -> Result<()> {
    let (procedure, start) = (master.call::<Procedure>(method, request).await?, Instant::now());
    while procedure.id.is_some() {
        let result: ProcedureResult = master.call("getProcedureResult", &procedure).await?;
        if result.state != RUNNING {
            return result.failure.map_or(Ok(()), |failure| Err(failure.exception.to_error()));
        }
        sleep((start.elapsed() / 5).clamp(Duration::from_millis(20), Duration::from_secs(1))).await;
    }
    Ok(())
}
