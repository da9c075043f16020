//! A server with its API, which can be taken down for a while.

use std::ops::Deref;
use std::process::Command;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::api::client::{Answer, Api, http};
use crate::support::{Running, Sandbox, eventually};
use crate::web::server::Server;

pub(crate) const EVERY_SECOND: &str = "* * * * * ?";
pub(crate) const NOOP: (&str, &str) = ("load.job", "type=noop");
/// A flow that can load a past date.
pub(crate) const DATED: (&str, &str) = ("load.job", "type=noop\npartition=${biz.date}");

pub(crate) struct Site {
    pub(crate) server: Server,
    api: Api,
}

impl Deref for Site {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Site {
    pub(crate) fn start() -> Self {
        Self::with_settings("")
    }

    pub(crate) fn with_settings(toml: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("home/dagferry.toml", toml);
        let server = Server::start_in(sandbox);
        Self { api: Api::admin(&server), server }
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.server.sandbox
    }

    /// Kills the server, and starts it again after `meanwhile`.
    pub(crate) fn down(mut self, meanwhile: impl FnOnce(&Sandbox)) -> Self {
        if !self.server.process.has_ended() {
            self.server.process.signal(Signal::KILL);
        }
        eventually("the server to end", || self.server.process.has_ended().then_some(()));
        meanwhile(&self.server.sandbox);
        let (server, mut api) = (Server::serve(self.server.sandbox), self.api);
        api.follow(&server);
        Self { server, api }
    }

    /// Has the server die at a named place in its code, and starts it again.
    pub(crate) fn crash_at(mut self, point: &str) -> Self {
        self.sandbox().write(format!("points/{point}"), "");
        eventually(point, || self.server.process.has_ended().then_some(()));
        self.down(|_| {})
    }

    /// Schedules the flow `load` of a project, and gives the schedule's path.
    pub(crate) fn schedule(&self, project: &str, settings: Value) -> String {
        let made = self.post(&format!("/projects/{project}/flows/load/schedules"), settings);
        format!("/schedules/{}", made["id"])
    }

    /// Oldest first. They are read in one page, since new ones shift the pages.
    pub(crate) fn ticks(&self, schedule: &str) -> Vec<Value> {
        let page = self.get(&format!("{schedule}/ticks?limit=1000"));
        assert!(page["next_offset"].is_null());
        page["items"].as_array().unwrap().iter().rev().cloned().collect()
    }

    /// Waits until the first letters of the ticks' outcomes match a pattern.
    #[track_caller]
    pub(crate) fn ticks_become(&self, schedule: &str, pattern: &str) -> Vec<Value> {
        let pattern = regex::Regex::new(pattern).unwrap();
        eventually(&format!("ticks like {pattern}"), || {
            Some(self.ticks(schedule)).filter(|ticks| pattern.is_match(&outcomes(ticks)))
        })
    }

    pub(crate) fn pause(&self, path: &str) -> Value {
        self.post(&format!("{path}/pause"), json!({}))
    }

    pub(crate) fn metrics(&self) -> String {
        Answer::to(http().get(self.server.url("/metrics")).bearer_auth(&self.token)).is(200).text
    }

    pub(crate) fn logs(&self, text: &str) {
        eventually(text, || self.server.process.output().contains(text).then_some(()));
    }

    /// A command that goes on until the test makes this file in the sandbox, or ends.
    pub(crate) fn gate(&self, name: &str) -> String {
        let root = self.sandbox().root().display();
        format!("sh -c 'while [ -d {root} ] && [ ! -e {root}/{name} ]; do sleep 0.1; done'")
    }
}

pub(crate) fn cron(expression: &str) -> Value {
    json!({"timing": {"cron": expression}})
}

pub(crate) fn outcomes(ticks: &[Value]) -> String {
    ticks.iter().map(|tick| &text(&tick["outcome"])[..1]).collect()
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub(crate) fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap()
}

/// Fails unless the ticks follow each other at this distance.
#[track_caller]
pub(crate) fn assert_unbroken(ticks: &[Value], seconds: i64) {
    let times: Vec<_> = ticks.iter().map(|tick| time(&tick["scheduled_at"]).as_second()).collect();
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] == seconds), "{times:?}");
}

pub(crate) fn let_seconds_pass(seconds: i64) {
    let until = Timestamp::now().as_second() + seconds;
    eventually("the clock", || (Timestamp::now().as_second() > until).then_some(()));
}

/// Asks SQLite's own client. Tests write with it only to stand in for a long time.
pub(crate) fn state_sql(sandbox: &Sandbox, sql: &str) -> String {
    let mut client = Command::new("sqlite3");
    client.args(["-cmd", ".timeout 60000"]).arg(sandbox.path("home/private/state.db")).arg(sql);
    Running::start(&mut client).wait().exits(0).stdout.trim().to_owned()
}
