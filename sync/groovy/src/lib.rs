//! The part of Groovy that DataX's `dx_groovy` snippets use, without a JVM.
//!
//! A snippet does what Groovy 2 would do, or it is refused: when it is compiled, or else when a
//! value turns out to be of a class that lacks the method here.

mod class;
mod column;
mod decimal;
mod library;
mod machine;
mod number;
mod operators;
mod output;
mod syntax;
mod value;

use dagferry_base::{Message, message};
use dagferry_sync_core::value::Formats;

pub use self::column::InputColumn;
use self::machine::{Machine, Stop};
pub use self::output::{Output, output_column};
use self::syntax::Program;
pub use self::syntax::ends_in_string;

dagferry_base::catalog!("groovy");

/// What one row may use.
#[derive(Clone, Copy)]
pub struct Limits {
    pub operations: u64,
    pub text_length: usize,
    pub items: usize,
    pub map_entries: usize,
    pub depth: usize,
}

pub struct Snippet {
    program: Program,
    limits: Limits,
}

pub enum Failure {
    /// The snippet threw an exception, or left a value that no column can hold.
    Row(Message),
    /// The snippet went past a limit, or needs a setting.
    Job(Message),
    /// Groovy might run this, and we cannot.
    Unsupported(Message),
}

impl Snippet {
    /// `imports` are the lines of `extraPackage`.
    pub fn compile(imports: &str, code: &str, limits: Limits) -> Result<Self, Message> {
        Ok(Self { program: syntax::parse(imports, code)?, limits })
    }

    pub fn on_batch<'a>(
        &'a self,
        columns: Vec<InputColumn<'a>>,
        formats: &'a Formats,
    ) -> Runner<'a> {
        Runner(Machine::new(&self.program, self.limits, columns, formats))
    }
}

/// A snippet at work on one batch.
pub struct Runner<'a>(Machine<'a>);

impl Runner<'_> {
    /// The number of columns that the snippet leaves in the row, or `None` if it drops the row.
    /// Adds to `changes` those that are not the row's own at the same position.
    pub fn run(
        &mut self,
        row: usize,
        changes: &mut Vec<(usize, Output)>,
    ) -> Result<Option<usize>, Failure> {
        let Self(machine) = self;
        machine.run(row, changes).map_err(|stop| match stop {
            Stop::Thrown(exception) => {
                let exception = exception.to_string();
                Failure::Row(at_line(message!("groovy-exception", exception), machine.line))
            }
            Stop::BadRow(reason) => Failure::Row(reason),
            Stop::BadJob(reason) => Failure::Job(at_line(reason, machine.line)),
            Stop::Limit(what) => {
                Failure::Job(at_line(message!("groovy-limit", what), machine.line))
            }
            Stop::Unsupported(what) => Failure::Unsupported(unsupported(&what, machine.line)),
        })
    }
}

fn at_line(problem: Message, line: u32) -> Message {
    problem.at(message!("groovy-line", line))
}

fn unsupported(what: &str, line: u32) -> Message {
    at_line(message!("groovy-unsupported", what), line)
}
