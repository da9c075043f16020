//! Operators and literals.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{Expression, Kind, Operator, Unary};
use crate::class::Class;
use crate::library::Parameter;
use crate::number::Number;

const OR: u8 = 1;
const AND: u8 = 2;
/// That of `<`, which `as` and `instanceof` share.
const RELATION: u8 = 8;
const POWER: u8 = 12;

impl Parser {
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        let left = self.conditional()?;
        let Some(symbol) = self.spelling().strip_suffix('=').filter(|_| self.continues()) else {
            return Ok(left);
        };
        let operator = Operator::spelt(symbol).map(|(operator, _)| operator);
        self.position += 1;
        let value = self.nested(Self::expression)?;
        self.assign(left, operator, value)
    }

    pub(super) fn assign(
        &self,
        target: Expression,
        operator: Option<Operator>,
        value: Expression,
    ) -> Parsed<Expression> {
        if !matches!(target.kind, Kind::Local(_) | Kind::Binary(Operator::Index, _)) {
            return Err(self.unsupported("object.property = ..."));
        }
        let (target, value) = (Box::new(target), Box::new(value));
        self.node(Kind::Assign { target, operator, value }, Class::Object)
    }

    fn conditional(&mut self) -> Parsed<Expression> {
        let condition = self.binary(OR)?;
        let kind = if self.eat("?:") {
            Kind::Elvis(Box::new([condition, self.nested(Self::conditional)?]))
        } else if self.eat("?") {
            let then = self.nested(Self::expression)?;
            self.expect(":")?;
            Kind::Ternary(Box::new([condition, then, self.nested(Self::conditional)?]))
        } else {
            return Ok(condition);
        };
        self.node(kind, Class::Object)
    }

    /// Takes the operators of at least this precedence.
    fn binary(&mut self, lowest: u8) -> Parsed<Expression> {
        let mut left = self.unary()?;
        while self.continues() {
            left = if lowest <= OR && self.eat("||") {
                let pair = Box::new([left, self.binary(OR + 1)?]);
                self.node(Kind::Or(pair), Class::Boolean)?
            } else if lowest <= AND && self.eat("&&") {
                let pair = Box::new([left, self.binary(AND + 1)?]);
                self.node(Kind::And(pair), Class::Boolean)?
            } else if lowest <= RELATION && self.eat("as") {
                let to = self.required_type()?;
                self.node(Kind::Unary(Unary::As(to), Box::new(left)), to.class)?
            } else if lowest <= RELATION && self.eat("instanceof") {
                let test = Unary::InstanceOf(self.required_type()?.class);
                self.node(Kind::Unary(test, Box::new(left)), Class::Boolean)?
            } else if let Some((operator, precedence)) = Operator::spelt(self.spelling())
                && precedence >= lowest
            {
                self.position += 1;
                let right = self.binary(precedence + 1)?;
                self.operation(operator, left, right)?
            } else {
                break;
            };
        }
        Ok(left)
    }

    pub(super) fn operation(
        &self,
        operator: Operator,
        left: Expression,
        right: Expression,
    ) -> Parsed<Expression> {
        if matches!(operator, Operator::Find | Operator::Match) {
            self.check_literal(Parameter::Regex, &right)?;
        }
        let joins_text = operator == Operator::Add && left.class == Class::String;
        if joins_text {
            self.check_printable(&right)?;
        }
        let class = if joins_text { Class::String } else { Class::Object };
        self.node(Kind::Binary(operator, Box::new([left, right])), class)
    }

    fn unary(&mut self) -> Parsed<Expression> {
        if let Some(step) = self.increment() {
            let (target, one) = (self.postfix()?, Kind::Number(Number::Int(1)));
            return self.assign(target, Some(step), self.node(one, Class::Integer)?);
        }
        // `-2 ** 2` is -4.
        let signed = |parser: &mut Self| parser.binary(POWER);
        let (operator, operand, class) = if self.eat("+") {
            return self.nested(signed);
        } else if self.eat("-") {
            (Unary::Negate, self.nested(signed)?, Class::Object)
        } else if self.eat("!") {
            (Unary::Not, self.nested(Self::unary)?, Class::Boolean)
        } else if self.eat("$") {
            (Unary::Template, self.nested(Self::unary)?, Class::String)
        } else if self.eat("${") {
            let value = self.nested(Self::unary)?;
            self.check_embedded(&value)?;
            (Unary::Embedded, value, Class::Object)
        } else if self.eat("~") {
            let operand = self.nested(Self::unary)?;
            self.check_literal(Parameter::Regex, &operand)?;
            (Unary::Complement, operand, Class::Object)
        } else {
            let start = self.position;
            let cast = self.eat("(").then(|| self.type_name()).flatten();
            let is_variable =
                |it: &Token| matches!(it, Token::Word(word) if self.local(word).is_some());
            let is_cast =
                self.is(")") && !is_variable(&self.last().token) && self.precedes_operand(&cast);
            let Some(to) = cast.filter(|_| is_cast).transpose()? else {
                self.position = start;
                return self.postfix();
            };
            self.position += 1;
            (Unary::Cast(to), self.nested(Self::unary)?, to.class)
        };
        self.node(Kind::Unary(operator, Box::new(operand)), class)
    }

    /// `(Long.MAX_VALUE) - 1` is no cast, and `(long) -1` is one.
    fn precedes_operand<T>(&self, cast: &Option<Parsed<T>>) -> bool {
        let is_symbol = matches!(self.ahead(1).token, Token::Symbol(_) | Token::End);
        cast.as_ref().is_some_and(|it| it.is_ok() || !is_symbol)
    }

    pub(super) fn increment(&mut self) -> Option<Operator> {
        let steps = [("++", Operator::Add), ("--", Operator::Subtract)];
        steps.into_iter().find(|(symbol, _)| self.eat(symbol)).map(|(_, step)| step)
    }

    pub(super) fn primary(&mut self) -> Parsed<Expression> {
        let (kind, class) = match self.peek().clone() {
            Token::Number(number) => (Kind::Number(number.clone()), number.class()),
            Token::Text(text) => (Kind::Text(text), Class::String),
            Token::Word(word) => match word.as_str() {
                "null" => (Kind::Null, Class::Object),
                "true" | "false" => (Kind::Boolean(word == "true"), Class::Boolean),
                _ => return self.name(),
            },
            _ if self.eat("(") => return self.bracketed(")", Self::expression),
            _ if self.eat("[") => return self.bracketed("]", Self::collection),
            _ => return Err(self.unexpected()),
        };
        self.position += 1;
        self.node(kind, class)
    }

    fn collection(&mut self) -> Parsed<Expression> {
        let (mut items, mut is_map) = (Vec::new(), self.eat(":"));
        while !self.is("]") {
            let item = match (self.peek().clone(), &self.ahead(1).token) {
                (Token::Word(key), Token::Symbol(":"))
                    if !["true", "false", "null"].contains(&&*key) =>
                {
                    self.position += 1;
                    self.node(Kind::Text(key.as_str().into()), Class::String)?
                }
                _ => self.expression()?,
            };
            is_map |= items.is_empty() && self.is(":");
            items.push(item);
            if is_map {
                self.expect(":")?;
                items.push(self.expression()?);
            }
            if !self.eat(",") {
                break;
            }
        }
        self.has_maps |= is_map;
        match is_map {
            true => self.node(Kind::Map(items), Class::Map),
            false => self.node(Kind::List(items), Class::List),
        }
    }

    /// Expressions with commas between them, and the bracket `close`.
    pub(super) fn list(&mut self, close: &str) -> Parsed<Vec<Expression>> {
        self.bracketed(close, |parser| {
            let mut items = Vec::new();
            while !parser.is(close) && (items.is_empty() || parser.eat(",")) {
                items.push(if parser.is("{") { parser.closure()? } else { parser.expression()? });
            }
            Ok(items)
        })
    }
}
