use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{get, post};
use utoipa::openapi::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

/// A router that can list its routes, so that a test can try every one of them.
#[derive(Default)]
pub(crate) struct Routes {
    pub(crate) router: Router<App>,
    pub(crate) list: Vec<(Method, String)>,
}

impl Routes {
    pub(crate) fn documented(router: OpenApiRouter<App>) -> Self {
        let (router, document) = router.split_for_parts();
        let list = operations(&document).map(|(method, path, _)| (method, path.to_owned()));
        Self { router, list: list.collect() }
    }

    pub(crate) fn get<T: 'static>(mut self, path: &str, handler: impl Handler<T, App>) -> Self {
        self.list.push((Method::GET, path.to_owned()));
        self.map(|router| router.route(path, get(handler)))
    }

    pub(crate) fn post<T: 'static>(mut self, path: &str, handler: impl Handler<T, App>) -> Self {
        self.list.push((Method::POST, path.to_owned()));
        self.map(|router| router.route(path, post(handler)))
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.list.extend(other.list);
        self.map(|router| router.merge(other.router))
    }

    /// For adding layers.
    pub(crate) fn map(self, change: impl FnOnce(Router<App>) -> Router<App>) -> Self {
        Self { router: change(self.router), list: self.list }
    }
}

pub(crate) fn operations(document: &OpenApi) -> impl Iterator<Item = (Method, &str, &Operation)> {
    document.paths.paths.iter().flat_map(|(path, item)| {
        let all = [
            (Method::GET, &item.get),
            (Method::POST, &item.post),
            (Method::PUT, &item.put),
            (Method::PATCH, &item.patch),
            (Method::DELETE, &item.delete),
        ];
        all.into_iter().filter_map(|(method, it)| Some((method, path.as_str(), it.as_ref()?)))
    })
}
