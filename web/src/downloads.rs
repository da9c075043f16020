//! Responses that a browser saves as files.

use axum::body::Body;
use axum::http::{HeaderName, header};
use axum::response::{IntoResponse, Response};
use dagferry_engine::{Engine, Version};
use tokio_util::io::ReaderStream;

use crate::guard::Refusal;
use crate::link::encoded;

/// The header that names a download, also for clients that know only ASCII.
pub(crate) fn attachment(name: &str) -> (HeaderName, String) {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
    let value = format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", encoded(name));
    (header::CONTENT_DISPOSITION, value)
}

/// A version's zip, as it was uploaded.
pub(crate) async fn zip(engine: &Engine, version: &Version) -> Result<Response, Refusal> {
    let headers = [
        (header::CONTENT_TYPE, "application/zip".to_owned()),
        (header::CONTENT_LENGTH, version.bytes.to_string()),
        attachment(&version.file_name),
    ];
    let file = engine.download(version).await?;
    Ok((headers, Body::from_stream(ReaderStream::new(file))).into_response())
}
