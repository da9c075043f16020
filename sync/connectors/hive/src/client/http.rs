//! The HTTP transport: each call is the body of a POST.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::time::Duration;

use dagferry_base::{ToMessage, message};
use dagferry_hadoop::kerberos::negotiate;
use dagferry_sync_core::{Error, Result};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, SET_COOKIE};
use reqwest::redirect;

use super::sasl::user_and_password;
use super::tls;
use super::transport::{CONNECT_TIMEOUT, Channel, LOGIN_TIMEOUT, connection_error};
use crate::endpoint::{Endpoint, Login};
use crate::url::HiveUrl;

/// Servers close idle connections, and a call that meets such a close cannot safely be repeated.
const MAX_IDLE: Duration = Duration::from_secs(4);

struct Http {
    client: Client,
    target: String,
    endpoint: Endpoint,
    url: HiveUrl,
    timeout: Duration,
    /// They spare the server a login for each call, and keep a balancer with one server.
    cookies: BTreeMap<String, String>,
    reply: Cursor<Vec<u8>>,
}

pub(super) fn connect(endpoint: &Endpoint, path: &str, url: &HiveUrl) -> Result<Box<dyn Channel>> {
    let builder = Client::builder().no_proxy().redirect(redirect::Policy::none());
    let builder = builder.connect_timeout(CONNECT_TIMEOUT).pool_idle_timeout(MAX_IDLE);
    let (scheme, builder) = match endpoint.uses_tls {
        true => {
            ("https", builder.tls_backend_preconfigured(tls::config(url.trust_store.as_deref())?))
        }
        false => ("http", builder.tls_certs_only([])),
    };
    Ok(Box::new(Http {
        client: builder.build().map_err(Error::internal)?,
        target: format!("{scheme}://{}/{path}", endpoint.address),
        endpoint: endpoint.clone(),
        url: url.clone(),
        timeout: LOGIN_TIMEOUT,
        cookies: BTreeMap::new(),
        reply: Cursor::default(),
    }))
}

impl Http {
    fn request(&self) -> Result<RequestBuilder> {
        let mut request = (self.client.post(&self.target).timeout(self.timeout))
            .header(CONTENT_TYPE, "application/x-thrift")
            .header("X-XSRF-HEADER", "true");
        for (key, value) in &self.url.session.0 {
            if let Some(name) = key.strip_prefix("http.header.") {
                request = request.header(name, value);
            }
        }
        if !self.cookies.is_empty() {
            let pairs = self.cookies.iter().map(|(name, value)| format!("{name}={value}"));
            request = request.header(COOKIE, Vec::from_iter(pairs).join("; "));
        }
        // The login goes with the cookies, since any of them may have expired.
        let [user, password] = user_and_password(&self.url);
        Ok(match &self.endpoint.login {
            Login::Kerberos { principal, .. } => {
                let service = self.endpoint.service(principal);
                request.header(AUTHORIZATION, negotiate(self.url.keytab.as_ref(), service)?)
            }
            Login::Password | Login::Unchecked => request.basic_auth(user, Some(password)),
        })
    }

    fn keep_cookies(&mut self, answer: &Response) {
        let cookies = answer.headers().get_all(SET_COOKIE).iter().filter_map(|header| {
            let (name, value) = header.to_str().ok()?.split(';').next()?.split_once('=')?;
            Some((name.trim().to_owned(), value.to_owned()))
        });
        self.cookies.extend(cookies);
    }

    fn refusal(&self, answer: &Response) -> Error {
        let status = answer.status();
        match (status.as_u16(), &self.endpoint.login) {
            (401 | 403, Login::Kerberos { .. }) => {
                Error::fatal(message!("hive-kerberos-refused", reply = status))
            }
            (401 | 403, _) => {
                let [user, _] = user_and_password(&self.url);
                Error::fatal(message!("hive-login-refused", user, reply = status))
            }
            (502..=504, _) => Error::transient(message!("hive-http-status", status)),
            _ => Error::fatal(message!("hive-http-status", status)),
        }
    }
}

fn failure(error: reqwest::Error) -> Error {
    if let Some(cause) = tls::cause_of(&error) {
        return tls::failure(cause);
    }
    match (error.is_connect(), dagferry_http::io_error(error)) {
        (true, cause) => {
            Error::transient(message!("hive-cannot-connect", cause = cause.to_message()))
        }
        (false, cause) => connection_error(cause),
    }
}

impl Read for Http {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reply.read(buffer)
    }
}

impl Channel for Http {
    fn send(&mut self, request: Vec<u8>) -> Result<()> {
        let answer = self.request()?.body(request).send().map_err(failure)?;
        self.keep_cookies(&answer);
        if !answer.status().is_success() {
            return Err(self.refusal(&answer));
        }
        self.reply = Cursor::new(answer.bytes().map_err(failure)?.into());
        Ok(())
    }

    fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.timeout = timeout;
        Ok(())
    }
}
