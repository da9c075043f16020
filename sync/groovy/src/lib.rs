//! Groovy snippets.
