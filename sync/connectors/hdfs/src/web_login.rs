//! How a WebHDFS request says who sends it: by name, or with Kerberos.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dagferry_hadoop::kerberos::{Keytab, Service, negotiate};
use dagferry_hadoop::user_name;
use reqwest::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};
use url::Url;

use super::login_error;

pub(super) struct WebLogin {
    keytab: Option<Keytab>,
    uses_kerberos: AtomicBool,
}

impl WebLogin {
    pub(super) fn new(keytab: Option<Keytab>) -> Self {
        Self { uses_kerberos: AtomicBool::new(keytab.is_some()), keytab }
    }

    /// Each request logs in anew, so no cookie can expire in a long load.
    pub(super) fn for_name_node(
        &self,
        request: RequestBuilder,
        url: &Url,
    ) -> io::Result<RequestBuilder> {
        if !self.uses_kerberos.load(Relaxed) {
            return Ok(request.query(&[("user.name", user_name()?)]));
        }
        let service = Service { principal: "HTTP/_HOST", host: url.host_str().unwrap_or_default() };
        let header = negotiate(self.keytab.as_ref(), service).map_err(login_error)?;
        Ok(request.header(AUTHORIZATION, header))
    }

    /// A NameNode puts a token for the DataNode into the URL. A gateway such as HttpFS puts none.
    pub(super) fn for_data(
        &self,
        request: RequestBuilder,
        url: &Url,
    ) -> io::Result<RequestBuilder> {
        let has_login = url.query_pairs().any(|(key, _)| key == "delegation" || key == "user.name");
        match self.uses_kerberos.load(Relaxed) && !has_login {
            true => self.for_name_node(request, url),
            false => Ok(request),
        }
    }

    /// Whether the server refused a name alone, so that the request should go again with a ticket.
    pub(super) fn turns_to_kerberos(&self, answer: &Response) -> bool {
        let mut offers = answer.headers().get_all(WWW_AUTHENTICATE).iter();
        let turns = answer.status() == StatusCode::UNAUTHORIZED
            && offers.any(|offer| offer.as_bytes().starts_with(b"Negotiate"))
            && answer.url().query_pairs().any(|(key, _)| key == "user.name");
        self.uses_kerberos.fetch_or(turns, Relaxed);
        turns
    }
}
