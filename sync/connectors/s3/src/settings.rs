//! Where a bucket is and how to log in: from a plugin's keys, a data source, or Hadoop's properties.

use std::path::PathBuf;

use dagferry_base::{DataSource, Message, message};
use dagferry_files::StoreOptions;
use dagferry_sync_core::error::excerpt;
use dagferry_sync_core::{Error, Param, Result};
use url::{Host, Url, form_urlencoded};

/// The keys of a plugin that a data source replaces. Its URL may hold the first [`URL_KEYS`].
const KEYS: [&str; 10] = [
    "endpoint",
    "region",
    "pathStyle",
    "cname",
    "caFile",
    "useInstanceRole",
    "accessId",
    "accessKey",
    "securityToken",
    "bucket",
];
const URL_KEYS: usize = 6;

/// Hadoop's properties, after `fs.s3a.` or `fs.oss.`, and our keys for them.
const HADOOP_KEYS: [(&str, &str); 9] = [
    ("endpoint", "endpoint"),
    ("endpoint.region", "region"),
    ("path.style.access", "pathStyle"),
    ("access.key", "accessId"),
    ("secret.key", "accessKey"),
    ("session.token", "securityToken"),
    ("accessKeyId", "accessId"),
    ("accessKeySecret", "accessKey"),
    ("securityToken", "securityToken"),
];

/// Parts of the names of Hadoop's providers that take the role of a host or a container.
const ROLE_PROVIDERS: [&str; 4] = ["InstanceProfile", "IAMInstance", "WebIdentity", "Container"];

/// These services want the bucket in the host name.
const HOSTED_DOMAINS: [&str; 7] = [
    ".aliyun-inc.com",
    ".aliyun.com",
    ".aliyuncs.com",
    ".amazonaws.com",
    ".amazonaws.com.cn",
    ".myhuaweicloud.com",
    ".myqcloud.com",
];

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Flavor {
    #[default]
    S3,
    Oss,
}

/// It holds a secret key, so it has no `Debug`.
#[derive(Default)]
pub(crate) struct Settings {
    flavor: Flavor,
    pub(crate) bucket: String,
    endpoint: Option<Url>,
    region: Option<String>,
    path_style: Option<bool>,
    /// The end of host names that are no bucket's own domain.
    cname: Option<String>,
    pub(crate) ca_file: Option<PathBuf>,
    uses_role: bool,
    access_id: String,
    access_key: String,
    token: Option<String>,
    pub(crate) encrypts: bool,
    pub(crate) part_bytes: Option<usize>,
}

pub(crate) enum Login<'a> {
    Keys { id: &'a str, secret: &'a str, token: Option<&'a str> },
    Role,
}

impl Settings {
    pub(crate) fn configure(parameter: &Param<'_>, flavor: Flavor) -> Option<Self> {
        let proxy = ["Host", "Port", "Username", "Password", "Domain", "Workstation"];
        proxy.iter().for_each(|part| parameter.ignore(&[&format!("proxy{part}")]));
        crate::SERVICE.configure(parameter, &KEYS, Self::of_source, || {
            let mut settings = Self { flavor, ..Self::default() };
            let has_role = parameter.get("useInstanceRole").is_present();
            let mut is_whole = true;
            for key in KEYS {
                let is_required = match key {
                    "accessId" | "accessKey" => !has_role,
                    "endpoint" => flavor == Flavor::Oss,
                    _ => key == "bucket",
                };
                let value = if is_required { parameter.require(key) } else { parameter.get(key) };
                is_whole &= value.parse(|text| settings.set(key, text)).is_some() || !is_required;
            }
            settings.ca_file = settings.ca_file.map(|path| parameter.base().join(path));
            is_whole.then(|| settings.checked().map_err(|fault| parameter.fault(fault)).ok())?
        })
    }

    /// From `s3://bucket?endpoint=…`, with the access id as the user.
    pub(crate) fn of_source(source: &DataSource) -> Result<Self> {
        let read = || {
            let (url, query) = source.url.split_once('?').unwrap_or((&source.url, ""));
            let mut settings = Self::of_url(url)?;
            for (key, value) in form_urlencoded::parse(query.as_bytes()) {
                if !KEYS[..URL_KEYS].contains(&&*key) {
                    let known = Message::list(&KEYS[..URL_KEYS]);
                    return Err(message!("s3-unknown-option", key, known));
                }
                settings.set(&key, &value)?;
            }
            settings.set("accessId", &source.user)?;
            settings.set("accessKey", &source.password)?;
            settings.checked()
        };
        read().map_err(Error::bad_job)
    }

    /// For a location such as `s3a://bucket`.
    pub(crate) fn of_store(url: &str, options: &StoreOptions) -> Result<Self> {
        match &options.data_source {
            Some(source) => Self::of_source(source),
            None => Self::of_properties(url, options).map_err(Error::bad_job),
        }
    }

    fn of_properties(url: &str, options: &StoreOptions) -> Result<Self, Message> {
        let mut settings = Self::of_url(url)?;
        let family = if settings.flavor == Flavor::Oss { "fs.oss" } else { "fs.s3a" };
        let prefixes = [format!("{family}.bucket.{}", settings.bucket), family.to_owned()];
        let get = |name: &str| {
            let value =
                prefixes.iter().find_map(|it| options.properties.get(&format!("{it}.{name}")));
            value.map(|value| value.trim()).filter(|value| !value.is_empty())
        };
        let tls = get("connection.ssl.enabled").or(get("connection.secure.enabled"));
        let is_plain = tls.is_some_and(|tls| tls.eq_ignore_ascii_case("false"));
        for (name, key) in HADOOP_KEYS {
            let set = match get(name) {
                Some(host) if key == "endpoint" && is_plain && !host.contains("://") => {
                    settings.set(key, &format!("http://{host}"))
                }
                Some(value) => settings.set(key, value),
                None => Ok(()),
            };
            set.map_err(|fault| fault.at(format!("`{family}.{name}`")))?;
        }
        let providers = get("aws.credentials.provider").unwrap_or_default();
        settings.uses_role = ROLE_PROVIDERS.iter().any(|name| providers.contains(name));
        match get("encryption.algorithm").or(get("server-side-encryption-algorithm")) {
            None => {}
            Some("AES256") => settings.encrypts = true,
            Some(name) => return Err(message!("s3-unknown-encryption", name)),
        }
        // What is missing may be in a data source that `check` does not have.
        Ok(settings)
    }

    fn of_url(url: &str) -> Result<Self, Message> {
        let (scheme, bucket) = url.trim().split_once("://").unwrap_or_default();
        let flavor = match scheme.to_ascii_lowercase().as_str() {
            "s3" | "s3a" => Flavor::S3,
            "oss" => Flavor::Oss,
            _ => return Err(message!("s3-bad-url")),
        };
        let mut settings = Self { flavor, ..Self::default() };
        settings.set("bucket", bucket.trim_end_matches('/')).map_err(|_| message!("s3-bad-url"))?;
        Ok(settings)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Message> {
        let bad = || message!("s3-bad-value", key, value = excerpt(value));
        let flag = || value.to_ascii_lowercase().parse::<bool>().map_err(|_| bad());
        // These become parts of a host name or a path.
        let name = || {
            let is_safe = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
            let is_name = value.starts_with(char::is_alphanumeric) && value.chars().all(is_safe);
            is_name.then(|| value.to_owned()).ok_or_else(bad)
        };
        match key {
            "bucket" => self.bucket = name()?,
            "region" => self.region = Some(name()?),
            "endpoint" => self.endpoint = Some(endpoint(value).ok_or(message!("s3-bad-endpoint"))?),
            "pathStyle" => self.path_style = Some(flag()?),
            "cname" => self.cname = Some(value.to_ascii_lowercase()),
            "caFile" => self.ca_file = Some(value.into()),
            "useInstanceRole" => self.uses_role = flag()?,
            "accessId" => self.access_id = value.to_owned(),
            "accessKey" => self.access_key = value.to_owned(),
            _ => self.token = Some(value.to_owned()),
        }
        Ok(())
    }

    fn checked(self) -> Result<Self, Message> {
        self.login().map(drop).map(|()| self)
    }

    /// A role comes from the cloud's metadata address, so it is never a fallback.
    pub(crate) fn login(&self) -> Result<Login<'_>, Message> {
        match (self.access_id.as_str(), self.access_key.as_str()) {
            _ if self.flavor == Flavor::Oss && self.endpoint.is_none() => {
                Err(message!("s3-no-endpoint"))
            }
            ("", "") if self.uses_role && self.flavor == Flavor::S3 => Ok(Login::Role),
            ("", _) | (_, "") => Err(message!("s3-no-keys")),
            (id, secret) => Ok(Login::Keys { id, secret, token: self.token.as_deref() }),
        }
    }

    /// `s3a://` is named as `s3://`, so that lineage sees one bucket.
    pub(crate) fn url(&self) -> String {
        format!("{}://{}", if self.flavor == Flavor::Oss { "oss" } else { "s3" }, self.bucket)
    }

    pub(crate) fn region(&self) -> &str {
        let in_host = || {
            let (service, _) = self.endpoint.as_ref()?.host_str()?.split_once(".amazonaws.com")?;
            let mut labels = service.rsplit('.').map(|label| label.trim_start_matches("s3-"));
            labels.find(|label| label.matches('-').count() >= 2)
        };
        self.region.as_deref().or_else(in_host).unwrap_or("us-east-1")
    }

    /// The URL to which a slash and an object's key are added.
    pub(crate) fn bucket_url(&self) -> String {
        let (bucket, region) = (&self.bucket, self.region());
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        let amazon = || format!("https://s3.{region}.amazonaws.com{country}");
        let service = self.endpoint.as_ref().map_or_else(amazon, Url::to_string);
        let service = service.trim_end_matches('/');
        let domain = match self.endpoint.as_ref().map(Url::host) {
            None => "s3.amazonaws.com",
            Some(Some(Host::Domain(domain))) => domain,
            Some(_) => "",
        };
        let is_hosted =
            HOSTED_DOMAINS.into_iter().chain(self.cname.as_deref()).any(|it| domain.ends_with(it));
        // No certificate covers a host name with a dotted bucket.
        let in_host = is_hosted && !bucket.contains('.');
        match self.path_style {
            // OSS's own client takes any other name for a domain that is bound to the bucket.
            None if self.flavor == Flavor::Oss && !is_hosted && domain.contains('.') => {
                service.to_owned()
            }
            path_style if path_style.unwrap_or(!in_host) => format!("{service}/{bucket}"),
            _ => service.replacen("://", &format!("://{bucket}."), 1),
        }
    }
}

fn endpoint(text: &str) -> Option<Url> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    Url::parse(&format!("{scheme}{text}")).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().or(url.fragment()).is_none()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(url: &str) -> Result<Settings> {
        let [name, url, user, password] = ["lake", url, "id", "secret"].map(str::to_owned);
        Settings::of_source(&DataSource { name, url, user, password })
    }

    #[test]
    fn each_service_gets_the_bucket_where_it_wants_it() {
        for line in [
            "s3://b https://b.s3.us-east-1.amazonaws.com us-east-1",
            "s3://b.c?region=eu-west-1 https://s3.eu-west-1.amazonaws.com/b.c eu-west-1",
            "s3://b?region=cn-north-1 https://b.s3.cn-north-1.amazonaws.com.cn cn-north-1",
            "s3a://b?endpoint=s3-eu-west-1.amazonaws.com https://b.s3-eu-west-1.amazonaws.com eu-west-1",
            "s3://b?endpoint=http://minio.lan:9000/ http://minio.lan:9000/b us-east-1",
            "s3://b?endpoint=store.lan&pathStyle=false https://b.store.lan us-east-1",
            "oss://b?endpoint=oss-cn-hangzhou.aliyuncs.com https://b.oss-cn-hangzhou.aliyuncs.com us-east-1",
            "oss://b?endpoint=http://files.shop.test http://files.shop.test us-east-1",
            "oss://b?endpoint=http://oss.shop.test&cname=shop.test http://b.oss.shop.test us-east-1",
            "oss://b?endpoint=http://10.0.0.1:81 http://10.0.0.1:81/b us-east-1",
        ] {
            let (url, wanted) = line.split_once(' ').unwrap();
            let settings = settings(url).unwrap();
            assert_eq!(format!("{} {}", settings.bucket_url(), settings.region()), wanted);
        }
    }

    #[test]
    fn a_url_that_could_lead_elsewhere_is_refused() {
        for (url, code) in [
            ("s3://id:key@b", "s3-bad-url"),
            ("s3://..", "s3-bad-url"),
            ("s3://b?region=other.test/", "s3-bad-value"),
            ("s3://b?endpoint=id:key@host", "s3-bad-endpoint"),
            ("s3://b?accessKey=k", "s3-unknown-option"),
            ("oss://b", "s3-no-endpoint"),
        ] {
            assert_eq!(settings(url).err().unwrap().message().code(), code, "{url}");
        }
    }
}
