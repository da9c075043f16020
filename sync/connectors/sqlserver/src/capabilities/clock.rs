use async_trait::async_trait;
use dagferry_sql::source_clock::{HiddenBy, Micros, OpenTransactions, SECOND, unreadable_time};
use dagferry_sql::{Session, SourceClock};
use dagferry_sync_core::value::{Scalar, parse};
use dagferry_sync_core::{Context, Result};

use super::Capabilities;

/// Reading it takes VIEW SERVER STATE, without which the other views show only our own session.
const VIEW: &str = "sys.dm_tran_active_transactions";

#[async_trait]
impl SourceClock for Capabilities {
    async fn now(&self, session: &mut Session) -> Result<Micros> {
        let answer = session.query("SELECT SYSUTCDATETIME()").await?;
        match answer.value(0).and_then(|text| parse::temporal(text.as_bytes())) {
            Some(Scalar::Wall(now)) => Ok(now.seconds * SECOND + Micros::from(now.nanos / 1000)),
            _ => Err(unreadable_time()),
        }
    }

    async fn utc_offset(&self, session: &mut Session, _second: i64) -> Result<Micros> {
        let answer = session.query("SELECT DATEPART(TZOFFSET, SYSDATETIMEOFFSET())").await?;
        Ok(answer.integer(0).ok_or_else(unreadable_time)? * 60 * SECOND)
    }

    fn knows_zone_rules(&self) -> bool {
        false
    }

    /// A statement that commits itself is listed only as a request.
    async fn open_transactions(
        &self,
        session: &mut Session,
        now: Micros,
        _lookback: Micros,
        _job: &Context,
    ) -> Result<OpenTransactions> {
        let sql = format!(
            "SELECT MAX(DATEDIFF(SECOND, began, GETDATE())), MIN(DATEDIFF(SECOND, began, GETDATE())), \
             CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(128)) FROM ( \
             SELECT t.transaction_begin_time AS began FROM {VIEW} t \
             JOIN sys.dm_tran_session_transactions s ON s.transaction_id = t.transaction_id UNION ALL \
             SELECT r.start_time FROM sys.dm_exec_requests r \
             JOIN sys.dm_exec_sessions s ON s.session_id = r.session_id \
             WHERE s.is_user_process = 1 AND r.database_id = DB_ID()) AS running"
        );
        let ages = match session.query(&sql).await {
            Ok(ages) => ages,
            Err(error) => return OpenTransactions::unreadable(VIEW, error),
        };
        Ok(match [0, 1].map(|column| ages.integer(column).unwrap_or(0)) {
            _ if ages.value(2) != Some("READ_WRITE") => OpenTransactions::Hidden(HiddenBy::Replica),
            // The clock has been put back.
            [_, youngest] if youngest < -1 => OpenTransactions::UnknownStart,
            [oldest, _] => OpenTransactions::Since(now - (oldest + 1) * SECOND),
        })
    }
}
