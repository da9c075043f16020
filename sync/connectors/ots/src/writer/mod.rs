//! `otswriter`. Tablestore has no transactions, so each row shows as soon as it is written.

mod encoder;
mod sender;
mod task;

use std::sync::Arc;

use async_trait::async_trait;
use dagferry_base::lineage::Lineage;
use dagferry_base::message;
use dagferry_sync_core::{
    Context, Error, Guarantee, Param, Repeat, Result, Source, TargetColumns, WriteTask, Writer,
};

use self::encoder::{Columns, Encoder};
use self::sender::{Limits, Sender};
use self::task::Task;
use crate::table::{Table, is_multi_version};
use crate::unsupported::Unsupported;

/// With the protocol's numbers.
#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Put = 1,
    Update = 2,
    Delete = 3,
}

struct OtsWriter {
    sender: Arc<Sender>,
    columns: Columns,
    encoder: Option<Arc<Encoder>>,
}

pub(crate) fn configure(parameter: &Param<'_>) -> Option<Box<dyn Writer>> {
    if let Some(unsupported) = Unsupported::find(parameter) {
        return Some(Box::new(unsupported));
    }
    let table = Table::configure(parameter);
    let has_row_per_cell = is_multi_version(parameter);
    let modes = [
        ("PutRow", Operation::Put),
        ("UpdateRow", Operation::Update),
        ("DeleteRow", Operation::Delete),
    ];
    let operation = if has_row_per_cell {
        // As in DataX, cells are always added to their row.
        parameter.get("writeMode").choice(&modes[..2]);
        Some(Operation::Update)
    } else {
        parameter.require("writeMode").choice(&modes)
    };
    let columns = Columns::configure(parameter, has_row_per_cell, operation);
    let may_double = parameter.get("commit").choice(&[("batch", ())]).is_some();
    if columns.generates_keys && !may_double {
        parameter.get("enableAutoIncrement").fault(message!("ots-generated-keys"));
    }
    let limits = Limits::configure(parameter);
    let repeat = if columns.generates_keys { Repeat::Doubles } else { Repeat::Harmless };
    let sender = Sender { table: table?, operation: operation?, limits, has_row_per_cell, repeat };
    Some(Box::new(OtsWriter { sender: Arc::new(sender), columns, encoder: None }))
}

impl OtsWriter {
    async fn plan(&self, job: &Context) -> Result<Encoder> {
        let Sender { table, operation, .. } = &*self.sender;
        let planned = async {
            let description = table.describe(job).await?;
            if *operation == Operation::Update && description.options.allows_update == Some(false) {
                return Err(Error::bad_job(message!("ots-updates-forbidden")));
            }
            Encoder::new(self.columns.clone(), *operation, &description.meta.keys)
        };
        planned.await.map_err(|error| error.at(table.place()))
    }
}

#[async_trait]
impl Writer for OtsWriter {
    fn lineage(&self) -> Option<Lineage> {
        Some(Lineage::loading([self.sender.table.dataset()]))
    }

    async fn dry_run(&mut self, job: &Context) -> Result<()> {
        self.plan(job).await.map(drop)
    }

    fn commits_early(&self) -> bool {
        true
    }

    async fn prepare(&mut self, _source: &Source, job: &Context) -> Result<()> {
        self.encoder = Some(Arc::new(self.plan(job).await?));
        Ok(())
    }

    fn guarantee(&self) -> Guarantee {
        match self.repeat() {
            Repeat::Harmless => Guarantee::Idempotent,
            Repeat::Doubles => Guarantee::AtLeastOnce,
        }
    }

    fn columns(&self) -> TargetColumns {
        self.columns.for_gates()
    }

    async fn open(&self, task: &Context) -> Result<Box<dyn WriteTask>> {
        let encoder =
            self.encoder.clone().ok_or_else(|| Error::internal("the writer is not prepared"))?;
        Ok(Box::new(Task::new(encoder, Arc::clone(&self.sender), task.clone())))
    }

    fn repeat(&self) -> Repeat {
        self.sender.repeat
    }

    async fn commit(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }

    async fn abort(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }
}
