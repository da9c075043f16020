//! The engine's view of the database drivers, and of the other systems that a data source can name.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use dagferry_base::{DataSource, Message, ToMessage, message};
use dagferry_engine::data_sources::Drivers;
use dagferry_sync::database::{Database, Login, Purpose};
use dagferry_sync::{Endpoint, Registry, Service};
use tokio_util::sync::CancellationToken;

/// Somebody is waiting for the answer, and a proxy in between may give up after a minute.
const TIME_LIMIT: Duration = Duration::from_secs(40);

pub(crate) struct BuiltinDrivers;

/// A SQL database, which is tested by connecting to it.
struct Sql(Database);

impl fmt::Display for Sql {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[async_trait]
impl Endpoint for Sql {
    async fn test(&self) -> dagferry_sync::Result<()> {
        self.0.connect(Purpose::Read, &[], &CancellationToken::new()).await?.close().await;
        Ok(())
    }
}

fn locate(source: &DataSource) -> Result<Box<dyn Endpoint>, Message> {
    let registry = Registry::builtin();
    if let Some(service) = Service::of(&source.url, &registry) {
        return (service.locate)(source).map_err(|error| error.to_message());
    }
    match Database::of_source(source, Login::default(), &registry) {
        Ok(database) => Ok(Box::new(Sql(database))),
        Err(error) if source.url.starts_with("jdbc:") => Err(error.to_message()),
        Err(error) => {
            let others = registry.all::<Service>().flat_map(|service| service.prefixes);
            let known = Message::list(["jdbc:"].iter().chain(others));
            Err(error.to_message().with_remedy(message!("job-data-source-prefixes", known)))
        }
    }
}

#[async_trait]
impl Drivers for BuiltinDrivers {
    fn check(&self, source: &DataSource) -> Result<(), Message> {
        locate(source).map(drop)
    }

    async fn connect(&self, source: &DataSource) -> Result<(), Message> {
        let database = locate(source)?;
        let answered = tokio::time::timeout(TIME_LIMIT, database.test()).await;
        let silent = |_| message!("job-database-silent", database, seconds = TIME_LIMIT.as_secs());
        answered.map_err(silent)?.map_err(|error| error.to_message())
    }
}
