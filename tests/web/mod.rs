//! End-to-end tests of the server's pages, users and permissions.

mod accounts;
pub(crate) mod browser;
mod chinese;
mod data_sources;
mod every_page;
mod figures;
mod forms;
mod gates;
mod journeys;
mod loads;
mod logs;
mod nightly;
mod pages;
mod permissions;
pub(crate) mod server;
mod serving;
mod tables;
mod versions;
pub(crate) mod visitor;
