//! JSON as loosely as DataX reads it, with a line number on every value.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::vec;

use dagferry_base::message;

use super::lexer::{self, Kind, Lookup, Reference, Resolution, SyntaxError, Token};
use crate::value::parse::Numeral;

const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub(super) struct Node {
    pub(super) value: Value,
    pub(super) line: u32,
    pub(super) references: Vec<Reference>,
    is_quoted: bool,
}

#[derive(Debug)]
pub(super) enum Value {
    Null,
    /// A string, number or boolean. DataX takes each for the others, so only the text is kept.
    Scalar(String),
    List(Vec<Node>),
    Object(Object),
    /// An undefined variable: it could have been anything.
    Undefined,
}

#[derive(Debug, Default)]
pub(super) struct Object {
    pub(super) members: Vec<Member>,
    /// The position of the last member with each key.
    last: BTreeMap<String, usize>,
    /// The keys that were looked for. Any other is unknown.
    pub(super) asked: RefCell<BTreeSet<String>>,
}

impl Object {
    pub(super) fn ask(&self, key: &str) -> Option<&Node> {
        self.asked.borrow_mut().insert(key.to_owned());
        self.last.get(key).map(|&position| &self.members[position].node)
    }
}

#[derive(Debug)]
pub(super) struct Member {
    pub(super) key: String,
    pub(super) line: u32,
    pub(super) node: Node,
    pub(super) is_repeat: bool,
}

impl Node {
    /// Visits this value and all within it, each with the key that it stands under.
    pub(super) fn walk<'a>(&'a self, key: &'a str, visit: &mut dyn FnMut(&'a str, &'a Node)) {
        visit(key, self);
        match &self.value {
            Value::List(items) => items.iter().for_each(|item| item.walk(key, visit)),
            Value::Object(object) => {
                object.members.iter().for_each(|member| member.node.walk(&member.key, visit));
            }
            _ => {}
        }
    }

    pub(super) fn walk_mut(&mut self, key: &str, visit: &mut dyn FnMut(&str, &mut Node)) {
        visit(key, self);
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.walk_mut(key, visit)),
            Value::Object(object) => {
                object.members.iter_mut().for_each(|it| it.node.walk_mut(&it.key, visit));
            }
            _ => {}
        }
    }

    pub(super) fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null | Value::Undefined => serde_json::Value::Null,
            Value::Scalar(text) if self.is_quoted => text.as_str().into(),
            Value::Scalar(word) => {
                word.to_ascii_lowercase().parse().unwrap_or_else(|_| word.as_str().into())
            }
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Object(object) => {
                object.members.iter().map(|it| (it.key.as_str(), it.node.to_json())).collect()
            }
        }
    }

    pub(super) fn all_references(&self) -> Vec<&Reference> {
        let mut all = Vec::new();
        self.walk("", &mut |_, node| all.extend(&node.references));
        all
    }

    pub(super) fn lacks_a_variable(&self) -> bool {
        self.all_references().iter().any(|reference| reference.resolution == Resolution::Undefined)
    }
}

pub(super) fn parse(text: &str, variables: Lookup<'_>) -> Result<Node, SyntaxError> {
    parse_json(text, variables).map_err(|fault| {
        let fence = (1..).zip(text.lines()).find(|(_, line)| line.starts_with("```"));
        fence.map_or(fault, |(line, _)| (line, message!("jobfile-code-fence")))
    })
}

fn parse_json(text: &str, variables: Lookup<'_>) -> Result<Node, SyntaxError> {
    let mut parser = Parser(lexer::tokens(text, variables)?.into_iter().peekable());
    let Some(first) = parser.0.next() else {
        return Err((1, message!("jobfile-empty")));
    };
    let root = parser.value(first, 0)?;
    match parser.0.next() {
        None => Ok(root),
        Some(extra) => Err((extra.line, message!("jobfile-text-after-end"))),
    }
}

struct Parser(Peekable<vec::IntoIter<Token>>);

impl Parser {
    fn value(&mut self, token: Token, depth: usize) -> Result<Node, SyntaxError> {
        let Token { kind, line, mut references } = token;
        if depth > MAX_DEPTH {
            return Err((line, message!("jobfile-too-deep", limit = MAX_DEPTH)));
        }
        let is_quoted = matches!(kind, Kind::Quoted(_));
        let value = match kind {
            Kind::Quoted(text) => Value::Scalar(text),
            Kind::Undefined => Value::Undefined,
            Kind::Word(word) if word == "null" => Value::Null,
            Kind::Word(word) if is_literal(&word) => Value::Scalar(word),
            // The word is not repeated here, since it may be a password.
            Kind::Word(_) => {
                return Err((line, message!("jobfile-bad-value")));
            }
            Kind::Mark('[') => {
                let mut items = Vec::new();
                while let Some(token) = self.until(']', line)? {
                    items.push(self.value(token, depth + 1)?);
                }
                Value::List(items)
            }
            Kind::Mark('{') => Value::Object(self.object(line, depth, &mut references)?),
            Kind::Mark(mark) => return Err((line, message!("jobfile-expected-value", mark))),
        };
        Ok(Node { value, line, references, is_quoted })
    }

    fn object(
        &mut self,
        opened: u32,
        depth: usize,
        references: &mut Vec<Reference>,
    ) -> Result<Object, SyntaxError> {
        let mut object = Object::default();
        while let Some(mut token) = self.until('}', opened)? {
            let line = token.line;
            references.append(&mut token.references);
            let has_colon = self.0.next_if(|next| next.kind == Kind::Mark(':')).is_some();
            let key = match token.kind {
                Kind::Mark(mark) => return Err((line, message!("jobfile-expected-key", mark))),
                Kind::Undefined if !has_colon => continue,
                Kind::Undefined => String::new(),
                Kind::Quoted(key) | Kind::Word(key) => key,
            };
            let Some(first) = self.0.next().filter(|_| has_colon) else {
                return Err((line, message!("jobfile-missing-colon")));
            };
            let is_repeat = object.last.insert(key.clone(), object.members.len()).is_some();
            object.members.push(Member {
                key,
                line,
                node: self.value(first, depth + 1)?,
                is_repeat,
            });
        }
        Ok(object)
    }

    /// The next token, unless it is the closing bracket.
    fn until(&mut self, closing: char, opened: u32) -> Result<Option<Token>, SyntaxError> {
        let unclosed = || (opened, message!("jobfile-unclosed-bracket", closing));
        let token = self.0.next().ok_or_else(unclosed)?;
        Ok((token.kind != Kind::Mark(closing)).then_some(token))
    }
}

fn is_literal(word: &str) -> bool {
    ["true", "false"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword))
        || Numeral::split(word.as_bytes()).is_some()
}
