//! `jdbc:sqlserver://host\instance:port;key=value;key={va;lue}`

use std::collections::HashMap;
use std::time::Duration;

use dagferry_base::message;
use dagferry_sql::Login;
use dagferry_sync_core::{Error, Result};
use tiberius::{AuthMethod, Config, EncryptionLevel};

pub(crate) struct Url {
    pub(crate) config: Config,
    /// The port has to be asked of the server's browser service.
    pub(crate) is_named_instance: bool,
    /// For messages.
    pub(crate) place: String,
    pub(crate) login_timeout: Duration,
    pub(crate) socket_timeout: Option<Duration>,
}

impl Url {
    /// No error quotes the URL, which may hold a password.
    pub(crate) fn parse(url: &str, login: &Login) -> Result<Self> {
        let (_, rest) = url.split_once("//").ok_or_else(malformed)?;
        let (address, rest) = rest.split_once(';').unwrap_or((rest, ""));
        let properties = properties(rest).filter(|_| !address.contains(['@', '=', '/', '?']));
        let properties = properties.ok_or_else(malformed)?;
        let get =
            |keys: &[&str]| keys.iter().find_map(|key| properties.get(*key)).map(String::as_str);
        let is = |key, value: &str| get(&[key]).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let number = |key| get(&[key]).and_then(|it| it.parse().ok()).filter(|&it: &u64| it > 0);
        let is_other = |it: &str| !["sqlpassword", "notspecified"].contains(&&*it.to_lowercase());
        if is("integratedsecurity", "true") || get(&["authentication"]).is_some_and(is_other) {
            return Err(Error::unsupported(message!("sqlserver-login-method")));
        }

        let (name, port) =
            address.split_once(':').map_or((address, None), |(name, port)| (name, Some(port)));
        let (host, instance) =
            name.split_once('\\').map_or((name, None), |(host, it)| (host, Some(it)));
        let host =
            get(&["servername"]).or(Some(host)).filter(|it| !it.is_empty()).unwrap_or("localhost");
        let port = port.or(get(&["portnumber", "port"])).map(|port| port.trim().parse::<u16>());
        let port = port.transpose().map_err(|_| malformed())?;
        let instance = instance.or(get(&["instancename"])).filter(|_| port.is_none());
        let database = get(&["databasename", "database"]).unwrap_or_default();

        let mut config = Config::new();
        config.host(if host.contains(':') { format!("[{host}]") } else { host.to_owned() });
        let end = match instance {
            Some(instance) => {
                config.instance_name(instance);
                format!("\\{instance}")
            }
            None => {
                config.port(port.unwrap_or(1433));
                format!(":{}", port.unwrap_or(1433))
            }
        };
        if !database.is_empty() {
            config.database(database);
        }
        let or_in_url = |given: &str, keys| match given {
            "" => get(keys).unwrap_or_default().to_owned(),
            given => given.to_owned(),
        };
        let user = or_in_url(&login.user, &["user", "username"]);
        config.authentication(AuthMethod::sql_server(
            user,
            or_in_url(&login.password, &["password"]),
        ));
        config.application_name(get(&["applicationname"]).unwrap_or("dagferry"));
        config.readonly(is("applicationintent", "readonly"));
        config.command_timeout(None);
        config.handshake_timeout(None);

        let (level, checks_certificate) = match get(&["encrypt"]).map(str::to_lowercase).as_deref()
        {
            None => (EncryptionLevel::On, false),
            Some("false" | "no" | "optional") => (EncryptionLevel::Off, false),
            Some("true" | "yes" | "mandatory") => {
                (EncryptionLevel::Required, !is("trustservercertificate", "true"))
            }
            Some("strict") => (EncryptionLevel::Strict, true),
            Some("none") => (EncryptionLevel::NotSupported, false),
            Some(_) => return Err(Error::bad_job(message!("sqlserver-bad-encrypt"))),
        };
        config.encryption(level);
        match get(&["servercertificate"]) {
            _ if !checks_certificate => config.trust_cert(),
            Some(path) => config.trust_cert_ca(login.base.join(path).display()),
            None => {}
        }
        if let Some(name) = get(&["hostnameincertificate"]) {
            config.hostname_in_certificate(name);
        }
        Ok(Self {
            config,
            is_named_instance: instance.is_some(),
            place: format!("{host}{end}/{database}"),
            login_timeout: Duration::from_secs(number("logintimeout").unwrap_or(30)),
            socket_timeout: number("sockettimeout").map(Duration::from_millis),
        })
    }
}

/// By their keys in lower case.
fn properties(mut text: &str) -> Option<HashMap<String, String>> {
    let mut properties = HashMap::new();
    loop {
        text = text.trim_start_matches([';', ' ']);
        if text.is_empty() {
            return Some(properties);
        }
        let (key, rest) = text.split_once('=').filter(|(key, _)| !key.contains(';'))?;
        let value;
        (value, text) = match rest.trim_start().strip_prefix('{') {
            Some(braced) => {
                let end = braced.replace("}}", "  ").find('}')?;
                (braced[..end].replace("}}", "}"), &braced[end + 1..])
            }
            None => {
                let (value, rest) = rest.split_once(';').unwrap_or((rest, ""));
                (value.trim().to_owned(), rest)
            }
        };
        properties.insert(key.trim().to_lowercase(), value);
    }
}

fn malformed() -> Error {
    Error::bad_job(message!("sqlserver-bad-url"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(rest: &str) -> Result<String> {
        Url::parse(&format!("jdbc:sqlserver://{rest}"), &Login::default()).map(|url| url.place)
    }

    #[test]
    fn reads_the_forms_in_use() {
        for (rest, wanted) in [
            ("db;DatabaseName=shop;", "db:1433/shop"),
            (r"db\erp;password={a;b}}};database={x}}y}", r"db\erp/x}y"),
            (r"db\erp:7", "db:7/"),
            (";serverName=db;portNumber=7", "db:7/"),
        ] {
            assert_eq!(place(rest).unwrap(), wanted);
        }
        for rest in ["u:secret@db", "db/shop?password=secret", "db;password={secret", "db:secret"] {
            assert!(!place(rest).unwrap_err().to_string().contains("secret"), "{rest}");
        }
    }
}
