//! Escapes the data in the keys that hold SQL or a script, before any plugin reads them.

use std::ops::Range;

use dagferry_base::message;
use dagferry_sql::{Database, Dialect, EscapedSql, Login, pieces};
use dagferry_sync_core::job::{Escaped, JobFile, Section};
use dagferry_sync_core::{DATA_SOURCE_KEY, Error, Plugins, Result, Service};

const SQL_KEYS: [&str; 10] = [
    "column",
    "createSql",
    "hint",
    "postSql",
    "preSql",
    "querySql",
    "session",
    "splitPk",
    "table",
    "where",
];
/// In these, `@table` is replaced later, even inside a string.
const KEYS_WITH_TABLE_MARK: [&str; 4] = ["createSql", "postSql", "preSql", "querySql"];

/// The dialects of the databases that one plugin names.
#[derive(Default)]
pub(super) struct Dialects(Vec<&'static Dialect>);

impl Dialects {
    fn of(plugin: &Section<'_>, plugins: &Plugins) -> Self {
        let of_url = |url: &str| {
            // Only the dialect is wanted, but a URL is refused without a user.
            let login = Login { user: "user".to_owned(), ..Login::default() };
            Database::locate(url, &login, plugins).map_or(&Dialect::STANDARD, |it| it.dialect())
        };
        let mut dialects = Vec::new();
        for key in plugin.keys() {
            match key {
                // A blank one may stand beside a data source.
                ("jdbcUrl", Some(url)) if !url.trim().is_empty() => dialects.push(of_url(url)),
                (DATA_SOURCE_KEY, Some(name)) => {
                    let source = plugins.data_sources.get(name.trim());
                    let source = source.filter(|it| Service::of(&it.url, plugins).is_none());
                    dialects.extend(source.map(|source| of_url(&source.url)));
                }
                // A file of INSERT statements.
                ("quoteChar", _) => dialects.push(&Dialect::STANDARD),
                _ => {}
            }
        }
        dialects.dedup_by_key(|dialect| dialect.name);
        Self(dialects)
    }

    /// With no dialect, the text is not SQL and stays as it is.
    pub(super) fn escape(&self, text: &str, data: &[Range<usize>]) -> Result<Escaped> {
        let mut spellings = self.0.iter().map(|dialect| dialect.escape_data(pieces(text, data)));
        let unchanged = || Ok(EscapedSql { sql: text.to_owned(), changed_values: Vec::new() });
        let first = spellings.next().unwrap_or_else(unchanged)?;
        for other in spellings {
            if other?.sql != first.sql {
                return Err(Error::bad_job(message!("syncjob-mixed-escapes")));
            }
        }
        Ok(Escaped { text: first.sql, changed_values: first.changed_values })
    }

    fn escape_key(&self, key: &str, text: &str, data: &[Range<usize>]) -> Result<Escaped> {
        let has_mark = |range: &Range<usize>| text[range.clone()].contains("@table");
        if KEYS_WITH_TABLE_MARK.contains(&key) && data.iter().any(has_mark) {
            return Err(Error::bad_job(message!("syncjob-table-mark-in-data")));
        }
        self.escape(text, data)
    }
}

/// Gives the dialects of the writer.
pub(super) fn escape_all(file: &mut JobFile<'_>, plugins: &Plugins) -> Dialects {
    let mut of_writer = Dialects::default();
    file.for_each_section(|role, mut section| {
        if role == "transformer" && !section.is_list() {
            #[cfg(feature = "groovy")]
            if section.keys().iter().any(|(_, value)| value.map(str::trim) == Some("dx_groovy")) {
                section.keep_own_variables("code", is_groovy_expression);
                let keys = ["code", "extraPackage"];
                section.escape_data(&keys, |_, text, data| escape_groovy(text, data));
            }
            section.escape_data(&["code"], |_, text, data| escape_script(text, data));
        } else if role == "reader" || role == "writer" {
            let dialects = Dialects::of(&section, plugins);
            // With no dialect, the plugin itself has to keep data apart from syntax.
            let keys = if dialects.0.is_empty() { &[][..] } else { &SQL_KEYS };
            section.escape_data(keys, |key, text, data| dialects.escape_key(key, text, data));
            if role == "writer" {
                of_writer = dialects;
            }
        }
    });
    of_writer
}

/// Rhai, in which data is text inside `"…"`, and must be a number anywhere else.
fn escape_script(text: &str, data: &[Range<usize>]) -> Result<Escaped> {
    let (mut code, mut is_in_string, mut is_certain) = (String::new(), false, true);
    for (piece, is_data) in pieces(text, data) {
        if !is_data {
            let mut characters = piece.chars().peekable();
            while let Some(character) = characters.next() {
                match (character, characters.peek()) {
                    ('"', _) => is_in_string = !is_in_string,
                    ('\\', _) => is_certain &= characters.next().is_some(),
                    // Other kinds of quotes, and comments, may hold a lone `"`.
                    ('`' | '#', _) | ('\'', Some('"')) | ('/', Some('/' | '*')) => {
                        is_certain &= is_in_string;
                    }
                    _ => {}
                }
            }
            code.push_str(piece);
        } else if is_in_string && (is_certain || !piece.contains(|it: char| !is_harmless(it))) {
            code.extend(piece.chars().map(|character| match character {
                '"' | '\\' | '\n' | '\r' => character.escape_default().to_string(),
                _ => character.to_string(),
            }));
        } else if is_literal(piece) {
            code.push_str(piece);
        } else {
            return Err(Error::bad_job(message!("syncjob-data-in-script")));
        }
    }
    Ok(Escaped { text: code, changed_values: Vec::new() })
}

/// Whether `${inside}` calls something, or starts with a name that the code also uses elsewhere.
#[cfg(feature = "groovy")]
fn is_groovy_expression(code: &str, inside: &str) -> bool {
    let is_boundary = |it: char| !it.is_alphanumeric() && it != '_';
    let name = inside.split(is_boundary).next().unwrap_or_default();
    let outside = code.replace(&format!("${{{name}"), "");
    inside.contains(['(', '[', ' '])
        || name == "it"
        || outside.split(is_boundary).any(|it| it == name)
}

/// Groovy, in which data is text inside quotes, and must be a number anywhere else.
#[cfg(feature = "groovy")]
fn escape_groovy(text: &str, data: &[Range<usize>]) -> Result<Escaped> {
    let mut code = String::new();
    for (piece, is_data) in pieces(text, data) {
        if is_data && dagferry_groovy::ends_in_string(&code) {
            code.extend(piece.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        } else if !is_data || is_literal(piece) {
            code.push_str(piece);
        } else {
            return Err(Error::bad_job(message!("syncjob-data-in-script")));
        }
    }
    Ok(Escaped { text: code, changed_values: Vec::new() })
}

fn is_literal(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite) || text.parse::<bool>().is_ok()
}

fn is_harmless(character: char) -> bool {
    character.is_alphanumeric() || "_-".contains(character)
}
