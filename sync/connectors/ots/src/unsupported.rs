//! Jobs that need a part of DataX's plugins that is missing here. They fail before any row moves, in
//! the way that lets `--fallback` hand them to DataX.

use async_trait::async_trait;
use dagferry_base::{Message, message};
use dagferry_sync_core::{
    Context, Error, Param, Reader, Repeat, Result, Source, Split, WriteTask, Writer,
};

pub(crate) struct Unsupported(Message);

impl Unsupported {
    pub(crate) fn find(parameter: &Param<'_>) -> Option<Self> {
        let key = "isTimeseriesTable";
        parameter.get(key).boolean().filter(|&is_on| is_on)?;
        // No other key then counts as unknown.
        parameter.entries().iter().for_each(|(_, value)| drop(value.json()));
        let message = message!("ots-unsupported", key);
        parameter.get(key).warn(message.clone());
        Some(Self(message))
    }

    fn refuse<T>(&self) -> Result<T> {
        Err(Error::unsupported(self.0.clone()))
    }
}

#[async_trait]
impl Reader for Unsupported {
    async fn split(&mut self, _job: &Context) -> Result<Split> {
        self.refuse()
    }
}

#[async_trait]
impl Writer for Unsupported {
    async fn dry_run(&mut self, _job: &Context) -> Result<()> {
        self.refuse()
    }

    async fn prepare(&mut self, _source: &Source, _job: &Context) -> Result<()> {
        self.refuse()
    }

    async fn open(&self, _task: &Context) -> Result<Box<dyn WriteTask>> {
        self.refuse()
    }

    fn repeat(&self) -> Repeat {
        Repeat::Harmless
    }

    async fn commit(&mut self, _job: &Context) -> Result<()> {
        self.refuse()
    }

    async fn abort(&mut self, _job: &Context) -> Result<()> {
        Ok(())
    }
}
