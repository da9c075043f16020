//! Waits for a table's load.

use crate::tables::WantedLoad;
use crate::{Engine, Moment, Result, RunId};

pub(super) struct TableWait {
    pub(super) wanted: WantedLoad,
    pub(super) project: Option<String>,
}

impl TableWait {
    /// Gives the run that loaded it, or `None` at the deadline.
    pub(super) async fn until(
        &mut self,
        deadline: Moment,
        engine: &Engine,
    ) -> Result<Option<RunId>> {
        if let Some(name) = &self.project {
            self.wanted.project = Some(engine.project(name).await?.id);
        }
        let mut changes = engine.changes();
        loop {
            if let Some(run) = self.wanted.loaded_by(engine).await? {
                return Ok(Some(run));
            }
            let some_load =
                async { while changes.recv().await.is_ok_and(|it| !it.has_loaded_tables) {} };
            tokio::select! {
                () = some_load => {}
                () = deadline.reached() => return Ok(None),
            }
        }
    }
}
