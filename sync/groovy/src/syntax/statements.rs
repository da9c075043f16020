//! Statements and declarations.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{Block, Catch, Closure, Expression, Kind, Slot, Statement};
use crate::class::{Class, Type};
use crate::number::Number;

impl Parser {
    /// Up to the end of the block, or of the case.
    pub(super) fn statements(&mut self) -> Parsed<Block> {
        let mut block = Vec::new();
        loop {
            while self.eat(";") {}
            if self.is_at_block_end() {
                return Ok(block);
            }
            block.push(self.statement()?);
            if !self.is_at_statement_end() && !self.follows("}") && !self.follows(";") {
                return Err(self.unexpected());
            }
        }
    }

    fn is_at_block_end(&self) -> bool {
        matches!(self.peek(), Token::End) || ["}", "case", "default"].contains(&self.spelling())
    }

    fn is_at_statement_end(&self) -> bool {
        self.ahead(0).starts_line || self.is(";") || self.is("else") || self.is_at_block_end()
    }

    fn statement(&mut self) -> Parsed<Statement> {
        if self.eat("if") {
            self.if_statement()
        } else if self.eat("while") {
            let condition = Some(self.parenthesized()?);
            Ok(Statement::Loop { condition, step: Vec::new(), body: self.loop_body()? })
        } else if self.eat("for") {
            self.nested(Self::for_statement)
        } else if self.eat("switch") {
            self.switch_statement()
        } else if self.eat("try") {
            self.try_statement()
        } else if self.eat("return") {
            let value = (!self.is_at_statement_end()).then(|| self.expression());
            Ok(Statement::Return(value.transpose()?))
        } else if self.eat("throw") {
            Ok(Statement::Throw(self.expression()?))
        } else if (self.is_in_loop || self.is_in_switch) && self.eat("break") {
            Ok(Statement::Break)
        } else if self.is_in_loop && self.eat("continue") {
            Ok(Statement::Continue)
        } else {
            self.simple_statement()
        }
    }

    fn simple_statement(&mut self) -> Parsed<Statement> {
        let Some(declared) = self.declared_type()? else {
            return Ok(Statement::Expression(self.expression()?));
        };
        let mut assignments = Vec::new();
        while assignments.is_empty() || self.eat(",") {
            let name = self.word()?;
            if self.is("(") {
                return Err(self.unsupported(&format!("{name}(...) {{ ... }}")));
            }
            let value = match self.eat("=") {
                // At the top, no variable that a closure uses can have a second life.
                true if self.is("{") && self.is_at_top_level() => self.closure()?,
                true => self.expression()?,
                false if declared.is_primitive => {
                    self.node(Kind::Number(Number::Int(0)), Class::Integer)?
                }
                false => self.node(Kind::Null, Class::Object)?,
            };
            let slot = self.declare(&name, declared)?;
            self.infer(&name, slot, value.class);
            let assignment = self.assign(self.variable(slot)?, None, value)?;
            assignments.push(Statement::Expression(assignment));
        }
        Ok(Statement::Block(assignments))
    }

    /// Takes what stands before the name in a declaration, if this is one.
    fn declared_type(&mut self) -> Parsed<Option<Type>> {
        let has_modifier = self.eat("final") | self.eat("def");
        let start = self.position;
        let declared = self.type_name();
        let is_name_next = matches!(self.peek(), Token::Word(word) if word != "in" && word != "as");
        match declared {
            Some(declared) if is_name_next && self.continues() => declared.map(Some),
            _ => {
                self.position = start;
                Ok(has_modifier.then_some(Type::ANY))
            }
        }
    }

    fn parameter(&mut self) -> Parsed<(String, Type)> {
        let declared = self.declared_type()?.unwrap_or(Type::ANY);
        Ok((self.word()?, declared))
    }

    fn parenthesized(&mut self) -> Parsed<Expression> {
        self.expect("(")?;
        self.bracketed(")", Self::expression)
    }

    fn block(&mut self) -> Parsed<Block> {
        self.expect("{")?;
        self.bracketed("}", Self::statements)
    }

    /// A block, or one statement.
    fn body(&mut self) -> Parsed<Block> {
        if self.is("{") { self.block() } else { Ok(vec![self.nested(Self::statement)?]) }
    }

    fn loop_body(&mut self) -> Parsed<Block> {
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        self.body().inspect(|_| self.is_in_loop = was_in_loop)
    }

    fn if_statement(&mut self) -> Parsed<Statement> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.parenthesized()?, self.body()?));
            self.eat(";");
            if !self.eat("else") {
                return Ok(Statement::If { branches, otherwise: Vec::new() });
            } else if !self.eat("if") {
                return Ok(Statement::If { branches, otherwise: self.body()? });
            }
        }
    }

    fn for_statement(&mut self) -> Parsed<Statement> {
        self.expect("(")?;
        let start = self.position;
        if let Ok((name, declared)) = self.parameter()
            && (self.eat("in") || self.eat(":"))
        {
            let items = self.bracketed(")", Self::expression)?;
            let variable = self.declare(&name, declared)?;
            return Ok(Statement::ForEach { variable, items, body: self.loop_body()? });
        }
        self.position = start;
        let first = (!self.is(";")).then(|| self.simple_statement()).transpose()?;
        self.expect(";")?;
        let condition = (!self.is(";")).then(|| self.expression()).transpose()?;
        self.expect(";")?;
        let step = self.list(")")?.into_iter().map(Statement::Expression).collect();
        let repeat = Statement::Loop { condition, step, body: self.loop_body()? };
        Ok(Statement::Block(first.into_iter().chain([repeat]).collect()))
    }

    fn switch_statement(&mut self) -> Parsed<Statement> {
        let subject = self.parenthesized()?;
        self.expect("{")?;
        self.bracketed("}", |parser| {
            parser.is_in_switch = true;
            let mut cases = Vec::new();
            while !parser.is("}") {
                let label = match parser.eat("default") {
                    true => None,
                    false => Some(parser.expect("case").and_then(|()| parser.expression())?),
                };
                parser.expect(":")?;
                cases.push((label, parser.nested(Self::statements)?));
                // Groovy takes `default` only as the last case.
                if cases.last().is_some_and(|(label, _)| label.is_none()) {
                    break;
                }
            }
            Ok(Statement::Switch { subject, cases })
        })
    }

    fn try_statement(&mut self) -> Parsed<Statement> {
        let (body, mut catches) = (self.block()?, Vec::new());
        while self.eat("catch") {
            catches.push(self.nested(Self::catch_clause)?);
        }
        let finally = if self.eat("finally") { self.block()? } else { Vec::new() };
        Ok(Statement::Try { body, catches, finally })
    }

    fn catch_clause(&mut self) -> Parsed<Catch> {
        self.expect("(")?;
        let mut classes = Vec::new();
        while !matches!(self.ahead(1).token, Token::Symbol(")"))
            && (classes.is_empty() || self.eat("|"))
        {
            classes.push(self.required_type()?.class);
        }
        if classes.is_empty() {
            classes.push(Class::Exception);
        }
        let name = self.word()?;
        let variable = self.declare(&name, Type::of(Class::Throwable))?;
        self.expect(")")?;
        Ok(Catch { classes, variable, body: self.block()? })
    }

    pub(super) fn closure(&mut self) -> Parsed<Expression> {
        self.expect("{")?;
        let closure = self.bracketed("}", |parser| {
            (parser.is_in_loop, parser.is_in_switch) = (false, false);
            Ok(Closure { parameters: parser.closure_parameters()?, body: parser.statements()? })
        })?;
        self.closures.push(closure);
        self.node(Kind::Closure(self.closures.len() - 1), Class::Closure)
    }

    fn closure_parameters(&mut self) -> Parsed<Vec<Slot>> {
        let (start, mut parameters) = (self.position, Vec::new());
        while let Ok(parameter) = self.parameter() {
            parameters.push(parameter);
            if !self.eat(",") {
                break;
            }
        }
        if !self.eat("->") {
            (self.position, parameters) = (start, vec![("it".to_owned(), Type::ANY)]);
        }
        parameters.iter().map(|(name, declared)| self.declare(name, *declared)).collect()
    }
}
