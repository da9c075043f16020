//! Where Doris and StarRocks, which began as one, now differ.

use dagferry_mysql::MYSQL;
use dagferry_sql::{Backslash, Dialect, Syntax};

pub(crate) struct Product {
    pub(crate) dialect: Dialect,
    pub(crate) scheme: &'static str,
    /// Goes before a table's name, to replace its rows.
    pub(crate) overwrite: &'static str,
    /// Begins the key of a table in which a row replaces another.
    pub(crate) key_clause: &'static str,
    /// A text of up to a megabyte.
    pub(crate) long_text: &'static str,
    /// Whether a load gives arrays, maps and JSON as JSON values, and not as strings.
    pub(crate) embeds_json: bool,
}

const DIALECT: Dialect = Dialect {
    has_transactions: false,
    describes_writes: false,
    syntax: Syntax { hash_comments: true, backslash: Backslash::Fixed, ..Syntax::STANDARD },
    ..MYSQL
};

pub(crate) static DORIS: Product = Product {
    dialect: Dialect { name: "Doris", ..DIALECT },
    scheme: "doris",
    overwrite: "INSERT OVERWRITE TABLE",
    key_clause: "UNIQUE KEY",
    long_text: "STRING",
    embeds_json: false,
};

pub(crate) static STARROCKS: Product = Product {
    dialect: Dialect { name: "StarRocks", ..DIALECT },
    scheme: "starrocks",
    overwrite: "INSERT OVERWRITE",
    key_clause: "PRIMARY KEY",
    long_text: "VARCHAR(1048576)",
    embeds_json: true,
};
