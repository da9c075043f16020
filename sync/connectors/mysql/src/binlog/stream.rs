//! The log's events, and where its transactions end.

use std::time::Duration;

use dagferry_base::{Message, message};
use dagferry_sql::{Database, LogPosition, Session};
use dagferry_sync_core::{Context, Error, Result};
use mysql_common::binlog::events::{
    Event, ExecuteLoadQueryEvent, QueryEvent, RotateEvent, TransactionPayloadEvent,
};

use super::gtid::{Gtid, GtidSet};
use crate::client::{self, BinlogStream};
use crate::connection::MysqlConnection;
use crate::errors::translate;

/// Heartbeats, in nanoseconds, let the server see that we have gone. MariaDB sends its own kinds
/// of event only to those who say that they know them.
const SETTINGS: &str = "SET @master_heartbeat_period = 2000000000, \
    @source_heartbeat_period = 2000000000, @mariadb_slave_capability = 4";
/// An event is only asked for when it is known to be there. The largest is 1 GiB.
const MAX_SILENCE: Duration = Duration::from_secs(600);
const CANNOT_SEND_LOG: u16 = 1236;
const ACCESS_DENIED: [u16; 4] = [1044, 1045, 1142, 1227];

const QUERY: u8 = 2;
const ROTATE: u8 = 4;
const FORMAT_DESCRIPTION: u8 = 15;
const XID: u8 = 16;
const LOAD_QUERY: u8 = 18;
const TABLE_MAP: u8 = 19;
const INCIDENT: u8 = 26;
const HEARTBEATS: [u8; 2] = [27, 41];
const MYSQL_GTID: u8 = 33;
/// For a transaction without a GTID, and one whose GTID has a tag.
const OTHER_GTIDS: [u8; 2] = [34, 42];
const MYSQL_EARLIER_GTIDS: u8 = 35;
const XA_PREPARE: u8 = 38;
const PAYLOAD: u8 = 40;
const MARIADB_GTID: u8 = 162;
/// In the thirteenth byte of that: one statement follows, with no commit.
const STANDALONE: u8 = 1;
const MARIADB_EARLIER_GTIDS: u8 = 163;
const COMPRESSED_QUERY: u8 = 165;

/// What an event means to the tables.
pub(super) enum Entry {
    /// A file begins, which was created at this time.
    FileStart(u32),
    TableMap(Event),
    Rows(Event),
    Statement {
        database: String,
        sql: String,
    },
    /// The rows so far in this transaction may be rolled back, for this reason.
    MayRollBack(Message),
    /// Changes may be missing here, for this reason.
    Gap(Message),
    Nothing,
}

pub(super) struct EventStream {
    events: BinlogStream,
    database: Database,
    /// The end of the last event that has a position.
    pub(super) position: LogPosition,
    /// When the open transaction or the last statement was logged, in microseconds since 1970.
    pub(super) time: i64,
    has_begun: bool,
    is_in_transaction: bool,
    /// The events come out of a compressed one, and have no positions of their own.
    is_in_payload: bool,
    /// A GTID has come, and its statement or transaction has not ended.
    is_after_gtid: bool,
    /// The GTID of that, until it is settled. The inner `None` is one that we cannot read.
    unsettled: Option<Option<Gtid>>,
    /// The transactions before `settled`, if all have GTIDs.
    gtids: Option<GtidSet>,
    settled: LogPosition,
    has_header: bool,
}

impl EventStream {
    /// `gtids` are those before `from`, if they are known.
    pub(super) async fn open(
        mut session: Session,
        from: LogPosition,
        gtids: Option<GtidSet>,
    ) -> Result<Self> {
        session.execute(SETTINGS).await?;
        let database = session.database().clone();
        let connection = session.into_connection::<MysqlConnection>();
        let conn = connection.expect("a server's change source is given its own sessions").conn;
        // A server hangs up on a replica when another comes with the same id.
        let events = BinlogStream::open(conn, fastrand::u32(1 << 31..), &from).await;
        let events = events.map_err(|error| explain(error).at(&database))?;
        Ok(Self {
            events,
            database,
            settled: from.clone(),
            position: from,
            is_after_gtid: false,
            unsettled: None,
            gtids,
            has_header: false,
            time: 0,
            has_begun: false,
            is_in_transaction: false,
            is_in_payload: false,
        })
    }

    /// For a stream from the start of a file: when that was created, in seconds since 1970.
    pub(super) async fn file_created(mut self, job: &Context) -> Result<u32> {
        loop {
            if let Entry::FileStart(created) = self.next(job).await? {
                return Ok(created);
            }
        }
    }

    /// For a stream from the start of a file: reads the GTIDs that came before it.
    pub(super) async fn skip_header(&mut self, job: &Context) -> Result<()> {
        while !self.has_header {
            self.skip_transaction(job).await?;
        }
        Ok(())
    }

    /// Goes to the next place between two transactions.
    pub(super) async fn skip_transaction(&mut self, job: &Context) -> Result<()> {
        self.next(job).await?;
        while self.is_in_transaction || self.is_after_gtid {
            self.next(job).await?;
        }
        self.settle();
        Ok(())
    }

    /// Between two transactions: makes [`Self::gtids_at`] answer for this position.
    pub(super) fn settle(&mut self) {
        self.count_transaction();
        self.settled.segment.clone_from(&self.position.segment);
        self.settled.offset = self.position.offset;
    }

    pub(super) fn gtids_at(&self, position: &LogPosition) -> Option<&GtidSet> {
        self.gtids.as_ref().filter(|_| self.settled == *position)
    }

    fn count_transaction(&mut self) {
        match (self.unsettled.take(), &mut self.gtids) {
            (Some(Some(gtid)), Some(gtids)) => gtids.insert(gtid),
            (Some(None), gtids) => *gtids = None,
            _ => {}
        }
    }

    fn note_gtids(&mut self, kind: u8, event: &Event) {
        let data = event.data();
        let gtid = match kind {
            MYSQL_GTID => Gtid::of_mysql(data),
            MARIADB_GTID => Gtid::of_mariadb(data, event.header().server_id()),
            MYSQL_EARLIER_GTIDS | MARIADB_EARLIER_GTIDS => {
                let read = if kind == MYSQL_EARLIER_GTIDS {
                    GtidSet::of_mysql
                } else {
                    GtidSet::of_mariadb
                };
                (self.gtids, self.has_header) = (read(data), true);
                return;
            }
            _ if OTHER_GTIDS.contains(&kind) => None,
            _ => return,
        };
        if self.unsettled.is_some() {
            // No position was settled in between, so the set no longer fits the last one.
            self.count_transaction();
            self.settled.offset = 0;
        }
        (self.unsettled, self.is_after_gtid) = (Some(gtid), true);
    }

    /// Whether a stream could be opened at [`Self::position`]. A request has 32 bits for the byte.
    pub(super) fn is_between_transactions(&self) -> bool {
        !self.is_in_transaction
            && !self.is_after_gtid
            && u32::try_from(self.position.offset).is_ok()
    }

    pub(super) async fn next(&mut self, job: &Context) -> Result<Entry> {
        self.read(job).await.map_err(|error| error.at(&self.database))
    }

    async fn read(&mut self, job: &Context) -> Result<Entry> {
        let next = async { Ok(tokio::time::timeout(MAX_SILENCE, self.events.next()).await) };
        let Ok(Some(event)) = job.until_cancelled(next).await?.map(Result::transpose) else {
            return Err(Error::transient(message!("binlog-stream-stopped")));
        };
        let event = event.map_err(explain)?;
        let kind = event.header().event_type_raw();
        // The first only repeats our request, with a checksum that cannot yet be told from the name.
        if !std::mem::replace(&mut self.has_begun, true) && kind == ROTATE
            || HEARTBEATS.contains(&kind)
        {
            return Ok(Entry::Nothing);
        }
        self.advance(event.header().log_pos());
        if !self.is_in_transaction {
            self.time = i64::from(event.header().timestamp()) * 1_000_000;
        }
        self.note_gtids(kind, &event);
        let entry = self.interpret(kind, event).map_err(unreadable)?;
        self.is_in_payload &= self.is_in_transaction;
        if matches!(kind, QUERY | COMPRESSED_QUERY | XID | XA_PREPARE | INCIDENT) {
            self.is_after_gtid &= self.is_in_transaction;
        }
        Ok(entry)
    }

    /// A large transaction can carry a file past 4 GiB, where the positions start again from 0.
    fn advance(&mut self, end: u32) {
        let step = end.wrapping_sub(self.position.offset as u32);
        if end != 0 && !self.is_in_payload && step < 1 << 31 {
            self.position.offset += u64::from(step);
        }
    }

    fn interpret(&mut self, kind: u8, event: Event) -> std::io::Result<Entry> {
        match kind {
            ROTATE => {
                let rotate: RotateEvent<'_> = event.read_event()?;
                self.position =
                    LogPosition { segment: rotate.name().into_owned(), offset: rotate.position() };
            }
            FORMAT_DESCRIPTION => return Ok(Entry::FileStart(event.header().timestamp())),
            MARIADB_GTID => {
                self.is_in_transaction =
                    event.data().get(12).is_some_and(|it| it & STANDALONE == 0);
            }
            PAYLOAD => {
                // The stream would pass over one that it cannot read.
                event.read_event::<TransactionPayloadEvent<'_>>()?;
                (self.is_in_transaction, self.is_in_payload) = (true, true);
            }
            XID => self.is_in_transaction = false,
            // Its first byte says that it is a commit in one phase.
            XA_PREPARE if event.data().first() == Some(&1) => self.is_in_transaction = false,
            XA_PREPARE => {
                self.is_in_transaction = false;
                return Ok(Entry::MayRollBack(message!("binlog-xa-prepared")));
            }
            TABLE_MAP => {
                self.is_in_transaction = true;
                return Ok(Entry::TableMap(event));
            }
            23..=25 | 30..=32 | 39 => return Ok(Entry::Rows(event)),
            QUERY => return Ok(self.query(&event.read_event()?)),
            LOAD_QUERY => {
                let load: ExecuteLoadQueryEvent<'_> = event.read_event()?;
                let (database, sql) = (load.schema().into_owned(), load.query().into_owned());
                return Ok(Entry::Statement { database, sql });
            }
            INCIDENT => return Ok(Entry::Gap(message!("binlog-incident"))),
            COMPRESSED_QUERY..=171 => return Ok(Entry::Gap(message!("binlog-compressed-events"))),
            _ => {}
        }
        Ok(Entry::Nothing)
    }

    fn query(&mut self, query: &QueryEvent<'_>) -> Entry {
        // The server writes these itself, and always alike.
        let sql = query.query();
        if sql == "BEGIN" || sql.starts_with("XA START") {
            self.is_in_transaction = true;
        } else if sql == "COMMIT" {
            self.is_in_transaction = false;
        } else if sql.starts_with("ROLLBACK") {
            self.is_in_transaction &= sql != "ROLLBACK";
            return Entry::MayRollBack(message!("binlog-rollback-logged"));
        } else {
            return Entry::Statement {
                database: query.schema().into_owned(),
                sql: sql.into_owned(),
            };
        }
        Entry::Nothing
    }
}

fn explain(error: client::Error) -> Error {
    let remedy = match &error {
        client::Error::Server(error) if error.code == CANNOT_SEND_LOG => {
            message!("binlog-copy-again")
        }
        client::Error::Server(error) if ACCESS_DENIED.contains(&error.code) => {
            message!("binlog-grant-replication")
        }
        _ => return translate(error),
    };
    translate(error).remedy(remedy)
}

pub(super) fn unreadable(error: std::io::Error) -> Error {
    Error::fatal(message!("binlog-event-unreadable", error))
}
