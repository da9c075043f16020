//! An index name of its own for each test, and a proxy that can change what the server answers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::LazyLock;
use std::thread;

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::databases::job::Job;
use crate::ods::{columns, with};

pub(super) fn address() -> String {
    let port = std::env::var("DAGFERRY_TEST_OPENSEARCH_PORT");
    format!("127.0.0.1:{}", port.expect("run the tests with tests/run"))
}

#[derive(Clone)]
pub(super) struct Request {
    /// Such as `GET /orders/_count`.
    pub(super) line: String,
    pub(super) headers: String,
    pub(super) body: String,
}

impl Request {
    /// Sends it to the real server.
    pub(super) fn forward(&self) -> (u16, Value) {
        static CLIENT: LazyLock<Client> = LazyLock::new(crate::api::client::http);
        let (method, path) = self.line.split_once(' ').unwrap();
        let request =
            CLIENT.request(method.parse().unwrap(), format!("http://{}{path}", address()));
        let request = request.header("Content-Type", "application/json").body(self.body.clone());
        let response = request.timeout(std::time::Duration::from_secs(300)).send().unwrap();
        (response.status().as_u16(), response.json().unwrap())
    }

    pub(super) fn is_bulk(&self) -> bool {
        self.line.contains("/_bulk")
    }
}

pub(super) struct Index {
    pub(super) name: String,
}

impl Index {
    pub(super) fn new() -> Self {
        Self { name: format!("t{:x}", fastrand::u64(..)) }
    }

    /// `@` in the line or the body stands for the index's name.
    #[track_caller]
    pub(super) fn ask(&self, line: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let [line, body] = [line, &body].map(|text| text.replace('@', &self.name));
        let (status, answer) = Request { line, headers: String::new(), body }.forward();
        assert!(status < 300, "{answer}");
        answer
    }

    /// What a search for `pattern` finds, sorted by id.
    #[track_caller]
    pub(super) fn hits(&self, pattern: &str) -> Vec<Value> {
        self.ask(&format!("POST /{pattern}/_refresh"), Value::Null);
        let mut answer =
            self.ask(&format!("GET /{pattern}/_search?size=9999&version=true"), Value::Null);
        let mut hits: Vec<Value> = serde_json::from_value(answer["hits"]["hits"].take()).unwrap();
        hits.sort_by_key(|hit| hit["_id"].to_string());
        hits
    }

    /// The field `v` of each document, sorted.
    #[track_caller]
    pub(super) fn values(&self, pattern: &str) -> String {
        let hits = self.hits(pattern);
        let mut values =
            Vec::from_iter(hits.iter().map(|hit| hit["_source"]["v"].as_str().unwrap()));
        values.sort_unstable();
        values.join(" ")
    }

    /// All that begin with its name, also the hidden ones.
    pub(super) fn indexes(&self) -> Vec<String> {
        let found = self.ask("GET /@*?expand_wildcards=all", Value::Null);
        found.as_object().unwrap().keys().cloned().collect()
    }

    /// `list` is such as `k id, v keyword`.
    pub(super) fn parameter(&self, list: &str, more: Value) -> Value {
        let endpoint = format!("http://{}", address());
        with(
            json!({"endpoint": endpoint, "index": self.name, "column": columns(list), "tryInterval": 10}),
            more,
        )
    }

    pub(super) fn load(&self, rows: &str, list: &str, more: Value) -> Job {
        Job::of_text(
            rows,
            json!({"name": "elasticsearchwriter", "parameter": self.parameter(list, more)}),
        )
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.ask("DELETE /@*?expand_wildcards=all", Value::Null);
        }
    }
}

/// Gives the URL of a server that answers as told. With `None` it hangs up.
pub(super) fn proxy(
    mut answer: impl FnMut(&Request) -> Option<(u16, Value)> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            if let Some((status, body)) = answer(&read_request(&client)) {
                let body = body.to_string();
                let head = format!(
                    "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}",
                    body.len()
                );
                write!(client, "{head}\r\n\r\n{body}").unwrap();
            }
        }
    });
    url
}

fn read_request(client: &TcpStream) -> Request {
    let mut reader = BufReader::new(client);
    let head = Vec::from_iter(
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()),
    );
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    Request { line: head[0].replace(" HTTP/1.1", ""), headers: head[1..].join("\n"), body }
}
