//! The parser's state: its place among the tokens, and the names that are in scope.

use std::collections::HashMap;

use dagferry_base::{Message, message};

use super::lexer::{self, Lexeme, Token};
use super::{Closure, Expression, Kind, Program, Slot, Statement};
use crate::class::{Class, Type};
use crate::{at_line, unsupported};

/// These keep the parser and the interpreter within their stack.
pub(super) const MAX_NESTING: usize = 64;
const MAX_HEIGHT: usize = 256;

pub(super) type Parsed<T> = Result<T, Message>;

pub(super) struct Parser {
    tokens: Vec<Lexeme>,
    pub(super) position: usize,
    /// Between brackets, a new line does not end an expression.
    pub(super) is_in_brackets: bool,
    /// Whether `break` and `continue` have something to leave.
    pub(super) is_in_loop: bool,
    pub(super) is_in_switch: bool,
    /// Whether the code so far makes a map, so that a value of unknown class may be one.
    pub(super) has_maps: bool,
    pub(super) closures: Vec<Closure>,
    nesting: usize,
    imports: HashMap<String, String>,
    scope: Vec<(String, Slot)>,
    slots: Vec<Type>,
    /// Of the `def` variables that keep their first value.
    inferred: HashMap<Slot, Class>,
}

impl Parser {
    pub(super) fn new() -> Self {
        Self {
            tokens: Vec::new(),
            position: 0,
            is_in_brackets: false,
            is_in_loop: false,
            is_in_switch: false,
            has_maps: false,
            closures: Vec::new(),
            nesting: 0,
            imports: HashMap::new(),
            inferred: HashMap::new(),
            scope: vec![("record".to_owned(), super::RECORD)],
            slots: vec![Type::of(Class::Record)],
        }
    }

    /// Starts on a new text, and takes the imports at its top.
    pub(super) fn read(&mut self, code: &str) -> Parsed<()> {
        (self.tokens, self.position) = (lexer::tokens(code)?, 0);
        while self.eat("import") {
            if self.is("static") {
                return Err(self.unsupported("import static"));
            }
            let path = self.path();
            if !(self.eat(".") && self.eat("*")) {
                let name = path.last().ok_or_else(|| self.unexpected())?;
                self.imports.insert(name.clone(), path.join("."));
            }
            while self.eat(";") {}
        }
        Ok(())
    }

    pub(super) fn expect_end(&self) -> Parsed<()> {
        if matches!(self.peek(), Token::End) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub(super) fn program(mut self) -> Parsed<Program> {
        let body = self.statements()?;
        self.expect_end()?;
        // DataX would drop every row.
        let lacks_result = match body.last() {
            Some(Statement::Expression(last)) => last.class == Class::Null,
            other => other.is_none(),
        };
        if lacks_result {
            return Err(at_line(message!("groovy-no-return"), self.line()));
        }
        Ok(Program { body, slots: self.slots, closures: self.closures })
    }

    pub(super) fn ahead(&self, count: usize) -> &Lexeme {
        &self.tokens[(self.position + count).min(self.tokens.len() - 1)]
    }

    pub(super) fn peek(&self) -> &Token {
        &self.ahead(0).token
    }

    pub(super) fn line(&self) -> u32 {
        self.ahead(0).line
    }

    pub(super) fn last(&self) -> &Lexeme {
        &self.tokens[self.position.saturating_sub(1)]
    }

    /// The next token, if it is a word or a symbol.
    pub(super) fn spelling(&self) -> &str {
        match self.peek() {
            Token::Word(word) => word,
            Token::Symbol(symbol) => symbol,
            _ => "",
        }
    }

    pub(super) fn is(&self, spelling: &str) -> bool {
        self.spelling() == spelling
    }

    /// Whether the token taken last is this symbol.
    pub(super) fn follows(&self, symbol: &str) -> bool {
        matches!(self.last().token, Token::Symbol(last) if last == symbol)
    }

    pub(super) fn eat(&mut self, spelling: &str) -> bool {
        let is_next = self.is(spelling);
        self.position += usize::from(is_next);
        is_next
    }

    pub(super) fn expect(&mut self, spelling: &str) -> Parsed<()> {
        if self.eat(spelling) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Whether the next token can belong to the expression before it.
    pub(super) fn continues(&self) -> bool {
        self.is_in_brackets || !self.ahead(0).starts_line
    }

    pub(super) fn word(&mut self) -> Parsed<String> {
        let Token::Word(word) = self.peek().clone() else { return Err(self.unexpected()) };
        self.position += 1;
        Ok(word)
    }

    /// Words with dots between them.
    pub(super) fn path(&mut self) -> Vec<String> {
        let mut path = Vec::from_iter(self.word().ok());
        while self.is(".") && matches!(self.ahead(1).token, Token::Word(_)) && !path.is_empty() {
            self.position += 1;
            path.extend(self.word().ok());
        }
        path
    }

    pub(super) fn class_named(&self, path: &[String]) -> Option<Class> {
        let imported = path.first().filter(|_| path.len() == 1).and_then(|it| self.imports.get(it));
        Class::named(&imported.cloned().unwrap_or_else(|| path.join(".")))
    }

    /// Takes something in the form of a type, or else nothing. The type may be one that we lack.
    pub(super) fn type_name(&mut self) -> Option<Parsed<Type>> {
        let (start, path) = (self.position, self.path());
        let primitive = Type::primitive(&path.join("."));
        let is_type =
            path.last().is_some_and(|it| it.starts_with(char::is_uppercase) || it == "short");
        if primitive.is_none() && !is_type || !self.skip_type_arguments() {
            self.position = start;
            return None;
        }
        let known = primitive.or_else(|| self.class_named(&path).map(Type::of));
        let mut known = known.ok_or_else(|| self.unsupported(&path.join(".")));
        if self.is("[") && matches!(self.ahead(1).token, Token::Symbol("]")) {
            self.position += 2;
            known = known.and_then(|item| match item.class {
                Class::Byte => Ok(Type::of(Class::Bytes)),
                Class::String | Class::Character => Ok(Type::of(Class::Array)),
                _ => Err(self.unsupported(&format!("{}[]", path.join(".")))),
            });
        }
        Some(known)
    }

    pub(super) fn required_type(&mut self) -> Parsed<Type> {
        self.type_name().unwrap_or_else(|| Err(self.unexpected()))
    }

    /// False if what follows `<` is no list of types.
    fn skip_type_arguments(&mut self) -> bool {
        let mut open = i32::from(self.eat("<"));
        while open > 0 {
            open += match self.peek() {
                Token::Symbol("<") => 1,
                Token::Symbol(close @ (">" | ">>" | ">>>")) => -(close.len() as i32),
                Token::Word(_) | Token::Symbol("," | "." | "?") => 0,
                _ => return false,
            };
            self.position += 1;
        }
        open == 0
    }

    pub(super) fn declare(&mut self, name: &str, declared: Type) -> Parsed<Slot> {
        if name != "it" && self.local(name).is_some() {
            return Err(at_line(message!("groovy-declared-twice", name), self.line()));
        }
        self.scope.push((name.to_owned(), self.slots.len()));
        self.slots.push(declared);
        Ok(self.slots.len() - 1)
    }

    pub(super) fn local(&self, name: &str) -> Option<Slot> {
        self.scope.iter().rev().find(|(known, _)| known == name).map(|(_, slot)| *slot)
    }

    pub(super) fn variable(&self, slot: Slot) -> Parsed<Expression> {
        let class = self.inferred.get(&slot).copied().unwrap_or(self.slots[slot].class);
        self.node(Kind::Local(slot), class)
    }

    /// Notes the class of a variable's first value, unless later code may assign to that name.
    pub(super) fn infer(&mut self, name: &str, slot: Slot, class: Class) {
        let is_name = |it: &Lexeme| matches!(&it.token, Token::Word(word) if word == name);
        let assigns = |it: &Lexeme| match it.token {
            Token::Symbol("==" | "!=" | "<=" | ">=") => false,
            Token::Symbol(symbol) => symbol.ends_with('=') || ["++", "--"].contains(&symbol),
            _ => false,
        };
        let steps = |it: &Lexeme| matches!(it.token, Token::Symbol("++" | "--"));
        let mut pairs = self.tokens[self.position..].windows(2);
        let changes =
            pairs.any(|it| is_name(&it[0]) && assigns(&it[1]) || steps(&it[0]) && is_name(&it[1]));
        if !changes && self.slots[slot] == Type::ANY && class != Class::Null {
            self.inferred.insert(slot, class);
        }
    }

    /// Groovy prints a template's values only when it is used, so it would show later changes to
    /// an object in it.
    pub(super) fn check_embedded(&self, value: &Expression) -> Parsed<()> {
        let can_change = [Class::StringBuilder, Class::Sequence, Class::Date]
            .iter()
            .any(|&it| value.class.is_a(it));
        match value.kind {
            Kind::Local(_) if can_change => {
                Err(self.unsupported(&format!("\"${{{}}}\"", value.class.name())))
            }
            _ => self.check_printable(value),
        }
    }

    /// Refuses to turn an object into text if we cannot do that as Java does.
    pub(super) fn check_printable(&self, operand: &Expression) -> Parsed<()> {
        use Class::*;
        let lack = [Bytes, Calendar, Column, DateFormat, Map, Matcher, Pattern, Record, TimeZone];
        match operand.class == Date || lack.iter().any(|&it| operand.class.is_a(it)) {
            true => Err(self.unsupported(&format!("{}.toString()", operand.class.name()))),
            false => Ok(()),
        }
    }

    pub(super) fn is_at_top_level(&self) -> bool {
        self.nesting == 0
    }

    /// Names that `parse` declares are forgotten after it.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(at_line(message!("groovy-too-deep"), self.line()));
        }
        let before = (self.is_in_brackets, self.is_in_loop, self.is_in_switch);
        let names = self.scope.len();
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        self.scope.truncate(names);
        (self.is_in_brackets, self.is_in_loop, self.is_in_switch) = before;
        parsed
    }

    /// Parses what stands before the bracket `close`.
    pub(super) fn bracketed<T>(
        &mut self,
        close: &str,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let parsed = self.nested(|parser| {
            parser.is_in_brackets = close != "}";
            parse(parser)
        })?;
        self.expect(close).map(|()| parsed)
    }

    pub(super) fn node(&self, kind: Kind, class: Class) -> Parsed<Expression> {
        let tallest = |parts: &[Expression]| parts.iter().map(|it| it.height).max().unwrap_or(0);
        let height = 1 + match &kind {
            Kind::List(parts) | Kind::Map(parts) | Kind::Call { operands: parts, .. } => {
                tallest(parts)
            }
            Kind::Binary(_, pair) | Kind::And(pair) | Kind::Or(pair) | Kind::Elvis(pair) => {
                tallest(&**pair)
            }
            Kind::Ternary(parts) => tallest(&**parts),
            Kind::Unary(_, operand) => operand.height,
            Kind::Assign { target, value, .. } => target.height.max(value.height),
            _ => 0,
        };
        let line = self.last().line;
        match height > MAX_HEIGHT {
            true => Err(at_line(message!("groovy-too-deep"), line)),
            false => Ok(Expression { kind, line, class, height }),
        }
    }

    pub(super) fn unsupported(&self, what: &str) -> Message {
        unsupported(what, self.last().line)
    }

    pub(super) fn unexpected(&self) -> Message {
        let problem = match self.peek() {
            Token::End => message!("groovy-unexpected-end"),
            Token::Number(found) => message!("groovy-unexpected", found),
            Token::Text(found) => message!("groovy-unexpected", found = format!("'{found}'")),
            _ => message!("groovy-unexpected", found = self.spelling()),
        };
        at_line(problem, self.line())
    }
}
