//! The texts that the server sends: tab-separated answers, and the names of types and engines.

use dagferry_sql::Answer;

/// From the format `TabSeparatedWithNames`. A statement that is not a query sends nothing.
pub(crate) fn answer(body: &str, keep: usize) -> Answer {
    let mut lines = body.split_terminator('\n');
    let columns = lines.next().map(|names| names.split('\t').map(unescape).collect());
    let value = |field: &str| (field != r"\N").then(|| unescape(field));
    let rows = lines.take(keep).map(|line| line.split('\t').map(value).collect()).collect();
    Answer { columns: columns.unwrap_or_default(), rows, changed: 0 }
}

fn unescape(text: &str) -> String {
    let (mut plain, mut characters) = (String::with_capacity(text.len()), text.chars());
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        plain.push(escaped.map_or(character, |escaped| match escaped {
            '0' => '\0',
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }));
    }
    plain
}

/// The first string or name, without its quotes, and what follows it.
pub(crate) fn first_word(text: &str) -> (String, &str) {
    let Some(quote @ ('\'' | '`')) = text.chars().next() else {
        let end = text.find([' ', '(']).unwrap_or(text.len());
        return (text[..end].to_owned(), &text[end..]);
    };
    let mut is_escaped = false;
    let end = text[1..].find(|character| {
        let is_end = character == quote && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_end
    });
    end.map_or((String::new(), ""), |end| (unescape(&text[1..=end]), &text[end + 2..]))
}

/// `Name(a, b) rest`, where the parentheses may be missing.
pub(crate) struct Call<'a> {
    pub(crate) name: &'a str,
    pub(crate) arguments: Vec<&'a str>,
    pub(crate) rest: &'a str,
}

impl<'a> Call<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        let (name, mut rest) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
        let mut arguments = Vec::new();
        let (mut argument, mut depth) = (rest.get(1..).unwrap_or_default(), 0);
        while let Some(next) = rest.chars().next().filter(|&next| depth > 0 || next == '(') {
            let length = argument.len().saturating_sub(rest.len());
            rest = match next {
                '\'' | '`' => first_word(rest).1,
                _ => &rest[next.len_utf8()..],
            };
            depth += i32::from(next == '(') - i32::from(next == ')');
            if matches!((next, depth), (',', 1) | (')', 0)) {
                arguments.extend(Some(argument[..length].trim()).filter(|it| !it.is_empty()));
                argument = rest;
            }
        }
        Self { name, arguments, rest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_parentheses_hide_commas() {
        let call = Call::parse(r"Tuple(`a,` Enum8('\',)' = 1), b Decimal(9, 2)) ORDER BY (a, b)");
        assert_eq!(call.arguments, [r"`a,` Enum8('\',)' = 1)", "b Decimal(9, 2)"]);
        assert_eq!((call.name, call.rest), ("Tuple", " ORDER BY (a, b)"));
        assert_eq!(first_word(r"'\\\'' = 1"), (r"\'".to_owned(), " = 1"));
        assert!(Call::parse("MergeTree ORDER BY (a, b)").arguments.is_empty());
    }
}
