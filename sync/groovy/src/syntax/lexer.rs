//! Splits code into tokens. A string with `$` in it becomes the tokens of a concatenation.

use bigdecimal::num_bigint::BigInt;
use dagferry_base::{Message, message};

use super::parser::MAX_NESTING;
use crate::decimal::parse_decimal;
use crate::number::Number;
use crate::value::Text;
use crate::{at_line, unsupported};

/// Longer ones come first.
const SYMBOLS: &str = ">>>= ==~ <=> >>> ..< <<= >>= **= ?. ?: =~ == != <= >= << >> .. ** ++ -- && || -> \
    += -= *= /= %= &= |= ^= + - * / % & | ^ ~ ! < > = ? : . , ; ( ) [ ] { }";

#[derive(Clone)]
pub(super) enum Token {
    Word(String),
    Symbol(&'static str),
    Number(Number),
    Text(Text),
    End,
}

#[derive(Clone)]
pub(super) struct Lexeme {
    pub(super) token: Token,
    pub(super) line: u32,
    pub(super) starts_line: bool,
}

pub(super) fn tokens(code: &str) -> Result<Vec<Lexeme>, Message> {
    let code = code.replace("\r\n", "\n");
    let mut lexer = Lexer { rest: &code, line: 1, ..Lexer::default() };
    lexer.code(0)?;
    lexer.push(Token::End);
    Ok(lexer.tokens)
}

/// Whether the code stops inside quotes, at a place where a character stands for itself.
pub fn ends_in_string(code: &str) -> bool {
    let mut lexer = Lexer { rest: code, ..Lexer::default() };
    lexer.code(0).is_err() && lexer.ended_in_string
}

#[derive(Default)]
struct Lexer<'a> {
    rest: &'a str,
    line: u32,
    starts_line: bool,
    ended_in_string: bool,
    tokens: Vec<Lexeme>,
}

impl<'a> Lexer<'a> {
    /// Inside `depth` strings, it stops after the `}` that ends the innermost `${`.
    fn code(&mut self, depth: usize) -> Result<(), Message> {
        let mut open_braces = 0;
        loop {
            self.starts_line |= self.take_while(char::is_whitespace).contains('\n');
            let Some(next) = self.rest.chars().next() else {
                return if depth == 0 { Ok(()) } else { Err(unclosed("${", self.line)) };
            };
            if self.eat("//") {
                self.take_while(|it| it != '\n');
            } else if self.eat("/*") {
                let end = self.rest.find("*/").ok_or_else(|| unclosed("/*", self.line))?;
                self.take(end + 2);
            } else if next.is_ascii_digit() {
                self.number()?;
            } else if is_word_start(next) {
                self.word();
            } else if let Some(quote) = self.opening_quote() {
                self.string(quote, depth)?;
            } else {
                let symbol = SYMBOLS.split(' ').find(|symbol| self.eat(symbol));
                match symbol.ok_or_else(|| unsupported(&next.to_string(), self.line))? {
                    "}" if depth > 0 && open_braces == 0 => return Ok(()),
                    symbol => {
                        open_braces += i32::from(symbol == "{") - i32::from(symbol == "}");
                        self.push(Token::Symbol(symbol));
                    }
                }
            }
        }
    }

    fn word(&mut self) {
        let word = self.take_while(|it| it.is_alphanumeric() || it == '_');
        self.push(Token::Word(word.to_owned()));
    }

    fn opening_quote(&mut self) -> Option<&'static str> {
        let follows_operand = self.tokens.last().is_some_and(|last| match &last.token {
            Token::Symbol(symbol) => [")", "]", "++", "--"].contains(symbol),
            Token::Word(word) => !["return", "case", "in"].contains(&word.as_str()),
            _ => true,
        });
        let quotes = ["'''", "\"\"\"", "'", "\"", "/"].into_iter();
        quotes.filter(|quote| *quote != "/" || !follows_operand).find(|quote| self.eat(quote))
    }

    fn string(&mut self, quote: &str, depth: usize) -> Result<(), Message> {
        let (is_slashy, is_plain) = (quote == "/", quote.starts_with('\''));
        let (mut units, mut is_template, line) = (Vec::new(), false, self.line);
        while !self.eat(quote) {
            self.ended_in_string = self.rest.is_empty() && !is_slashy;
            let next = self.take_char().filter(|&it| it != '\n' || is_slashy || quote.len() == 3);
            let opens_value = self.rest.starts_with(|it| it == '{' || is_word_start(it));
            match next.ok_or_else(|| unclosed(quote, line))? {
                '\\' if is_slashy && self.eat("/") => units.push(b'/'.into()),
                '\\' if !is_slashy || self.rest.starts_with('u') => units.extend(self.escape()?),
                '$' if !is_plain && opens_value => {
                    if !std::mem::replace(&mut is_template, true) {
                        ["(", "$", "("].into_iter().for_each(|it| self.push(Token::Symbol(it)));
                    }
                    self.push(Token::Text(std::mem::take(&mut units).into()));
                    self.embedded_value(depth)?;
                }
                '$' if !is_plain && !is_slashy => {
                    return Err(at_line(message!("groovy-lone-dollar"), self.line));
                }
                other => units.extend(other.encode_utf16(&mut [0; 2]).iter()),
            }
        }
        self.push(Token::Text(units.into()));
        if is_template {
            [")", ")"].into_iter().for_each(|it| self.push(Token::Symbol(it)));
        }
        Ok(())
    }

    /// `${code}` or `$name.property`, after the `$`.
    fn embedded_value(&mut self, depth: usize) -> Result<(), Message> {
        ["+", "${", "("].into_iter().for_each(|it| self.push(Token::Symbol(it)));
        if depth == MAX_NESTING {
            return Err(at_line(message!("groovy-too-deep"), self.line));
        } else if self.eat("{") {
            self.code(depth + 1)?;
        } else {
            self.word();
            while self.rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_word_start)) {
                self.take(1);
                self.push(Token::Symbol("."));
                self.word();
            }
        }
        self.push(Token::Symbol(")"));
        self.push(Token::Symbol("+"));
        Ok(())
    }

    /// `None` for a line that is continued.
    fn escape(&mut self) -> Result<Option<u16>, Message> {
        let letter = self.take_char().unwrap_or_default();
        let unit = match letter {
            '\n' => return Ok(None),
            'n' => Some(10),
            'r' => Some(13),
            't' => Some(9),
            'b' => Some(8),
            'f' => Some(12),
            '\\' | '\'' | '"' | '$' => Some(letter as u16),
            'u' => {
                let digits = self.rest.get(..4).filter(|it| !it.starts_with('+'));
                digits.and_then(|it| u16::from_str_radix(it, 16).ok()).inspect(|_| _ = self.take(4))
            }
            '0'..='7' => {
                let more = self.rest.bytes().take(if letter < '4' { 2 } else { 1 });
                let more = self.take(more.take_while(|it| (b'0'..=b'7').contains(it)).count());
                u16::from_str_radix(&format!("{letter}{more}"), 8).ok()
            }
            _ => None,
        };
        unit.map(Some).ok_or_else(|| at_line(message!("groovy-bad-escape", letter), self.line))
    }

    fn number(&mut self) -> Result<(), Message> {
        let (start, is_hex) = (self.rest, self.eat("0x") || self.eat("0X"));
        let digits = |it: char| it == '_' || it.is_digit(if is_hex { 16 } else { 10 });
        self.take_while(digits);
        for prefixes in [&["."][..], &["e", "E", "e-", "E-", "e+", "E+"]] {
            let precedes_digit =
                |it| self.rest.strip_prefix(it).is_some_and(|it| it.starts_with(digits));
            if let Some(prefix) = prefixes.iter().find(|it| !is_hex && precedes_digit(**it)) {
                self.take(prefix.len());
                self.take_while(digits);
            }
        }
        let text = start[..start.len() - self.rest.len()].replace('_', "");
        let suffix = self.take_while(char::is_alphanumeric);
        let integer = match () {
            () if is_hex => BigInt::parse_bytes(&text.as_bytes()[2..], 16),
            () => BigInt::parse_bytes(text.as_bytes(), if text.starts_with('0') { 8 } else { 10 }),
        };
        let number = match (suffix, integer) {
            ("d" | "D", _) => text.parse().ok().map(Number::Double),
            ("f" | "F", _) => text.parse().ok().map(Number::Float),
            ("l" | "L", Some(integer)) => integer.try_into().ok().map(Number::Long),
            ("g" | "G", Some(integer)) => Some(Number::Big(integer)),
            ("", Some(integer)) => Some(Number::narrowest(integer)),
            ("" | "g" | "G", None) if text.contains(['.', 'e', 'E']) => {
                parse_decimal(&text).map(Number::Decimal)
            }
            _ => None,
        };
        let number = number.ok_or_else(|| unsupported(&(text + suffix), self.line))?;
        self.push(Token::Number(number));
        Ok(())
    }

    fn push(&mut self, token: Token) {
        let starts_line = std::mem::take(&mut self.starts_line);
        self.tokens.push(Lexeme { token, line: self.line, starts_line });
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count() as u32;
        self.rest = rest;
        taken
    }

    fn take_char(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|next| _ = self.take(next.len_utf8()))
    }

    fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|it| !accept(it)).unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }
}

fn unclosed(opening: &str, line: u32) -> Message {
    at_line(message!("groovy-unclosed", opening), line)
}

fn is_word_start(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}
