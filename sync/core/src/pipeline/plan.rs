//! A job that has been checked, and is ready to run.

use async_trait::async_trait;

use crate::job::Settings;

use crate::{Comparison, Context, Position, Reader, Result, Transform, Writer};

pub struct Plan {
    pub reader: Box<dyn Reader>,
    pub writer: Box<dyn Writer>,
    pub transformers: Box<dyn Transform>,
    pub settings: Settings,
}

/// What one run does.
pub enum Work {
    /// Copies every row, and commits once.
    Load,
    CatchUp(Box<dyn CatchUp>),
    Verify(Box<dyn Verify>),
}

/// A job that commits page by page, each page with its position.
#[async_trait(?Send)]
pub trait CatchUp {
    /// A retry calls it again.
    async fn catch_up(&self, is_dry: bool, job: &Context) -> Result<Vec<Position>>;

    /// Whether it waits at the source's end for more.
    fn follows(&self) -> bool;
}

/// A job that compares its target with its source.
#[async_trait(?Send)]
pub trait Verify {
    /// It is given the job's own reader and writer, neither of which has been called.
    async fn verify(
        &self,
        ends: (&mut dyn Reader, &dyn Writer),
        is_dry: bool,
        job: &Context,
    ) -> Result<Comparison>;
}
