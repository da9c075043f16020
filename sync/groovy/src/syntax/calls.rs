//! Names, calls and properties, each checked against the library.

use dagferry_base::message;

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{Expression, Kind, Operator};
use crate::at_line;
use crate::class::Class;
use crate::library::{self, Method, Parameter};

impl Parser {
    pub(super) fn postfix(&mut self) -> Parsed<Expression> {
        let mut receiver = self.primary()?;
        loop {
            let is_null_safe = self.eat("?.");
            receiver = if is_null_safe || self.eat(".") {
                self.member(receiver, is_null_safe)?
            } else if !self.continues() {
                return Ok(receiver);
            } else if self.eat("[") {
                let index = self.bracketed("]", Self::expression)?;
                self.operation(Operator::Index, receiver, index)?
            } else if let Kind::Local(slot) = receiver.kind
                && let Some(step) = self.increment()
            {
                self.node(Kind::Postfix(slot, step), Class::Object)?
            } else {
                return Ok(receiver);
            };
        }
    }

    /// A variable, a constructor, a static member, or a call with no receiver.
    pub(super) fn name(&mut self) -> Parsed<Expression> {
        if self.eat("new") {
            let class = self.required_type()?.class;
            self.has_maps |= class.is_a(Class::Map);
            self.expect("(")?;
            let arguments = self.list(")")?;
            return self.static_call(class, "new", arguments);
        }
        let mut path = vec![self.word()?];
        if let Some(slot) = self.local(&path[0]) {
            let variable = self.variable(slot)?;
            return match self.continues() && self.eat("(") {
                true => self.list(")").and_then(|it| self.call(variable, "call", it, false)),
                false => Ok(variable),
            };
        }
        if let Some(arguments) = self.arguments()? {
            return self.static_call(Class::Helpers, &path[0], arguments);
        } else if path[0] == "println" {
            let argument = self.expression()?;
            return self.static_call(Class::Helpers, "println", vec![argument]);
        }
        loop {
            let class = self.class_named(&path);
            if !(self.is(".") && matches!(self.ahead(1).token, Token::Word(_))) {
                return Err(self.unknown_name(&path, class));
            }
            self.position += 1;
            path.push(self.word()?);
            if let (Some(class), None, Some(member)) = (class, self.class_named(&path), path.last())
            {
                let arguments = self.arguments()?.unwrap_or_default();
                return self.static_call(class, member, arguments);
            }
        }
    }

    fn unknown_name(&self, path: &[String], class: Option<Class>) -> dagferry_base::Message {
        const KEYWORDS: [&str; 9] =
            ["assert", "break", "class", "continue", "do", "else", "static", "super", "this"];
        match path {
            [name] if class.is_none() && !KEYWORDS.contains(&name.as_str()) => {
                at_line(message!("groovy-unknown-variable", name), self.last().line)
            }
            _ => self.unsupported(&path.join(".")),
        }
    }

    fn member(&mut self, receiver: Expression, is_null_safe: bool) -> Parsed<Expression> {
        let name = self.word()?;
        if let Some(arguments) = self.arguments()? {
            return self.call(receiver, &name, arguments, is_null_safe);
        }
        let mut letters = name.chars();
        let capitalized: String =
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        let getters = ["get", "is"].map(|verb| format!("{verb}{capitalized}"));
        let methods = getters.iter().flat_map(|it| library::methods(it, 0)).collect();
        let what = format!("{}.{name}", receiver.class.name());
        let (operands, property) = (vec![receiver], Some(name.as_str().into()));
        if self.has_maps && Parameter::Receiver(Class::Map).may_accept(operands[0].class) {
            return self
                .node(Kind::Call { methods, operands, is_null_safe, property }, Class::Object);
        }
        let (methods, class) = self.check_call(methods, &operands, &what)?;
        self.node(Kind::Call { methods, operands, is_null_safe, property }, class)
    }

    /// `None` if neither brackets nor a closure follow.
    fn arguments(&mut self) -> Parsed<Option<Vec<Expression>>> {
        let mut arguments =
            (self.continues() && self.eat("(")).then(|| self.list(")")).transpose()?;
        if self.is("{") && self.continues() {
            arguments.get_or_insert_default().push(self.closure()?);
        }
        Ok(arguments)
    }

    fn call(
        &self,
        receiver: Expression,
        name: &str,
        mut operands: Vec<Expression>,
        is_null_safe: bool,
    ) -> Parsed<Expression> {
        let methods = library::methods(name, operands.len());
        let what = signature(receiver.class, name, &operands);
        operands.insert(0, receiver);
        let (methods, class) = self.check_call(methods, &operands, &what)?;
        self.node(Kind::Call { methods, operands, is_null_safe, property: None }, class)
    }

    fn static_call(
        &self,
        class: Class,
        name: &str,
        operands: Vec<Expression>,
    ) -> Parsed<Expression> {
        let methods = library::static_methods(class, name, operands.len());
        let what = signature(class, name, &operands);
        let (methods, class) = self.check_call(methods, &operands, &what)?;
        self.node(Kind::Call { methods, operands, is_null_safe: false, property: None }, class)
    }

    /// The methods that may take these operands, and the class of their result.
    fn check_call(
        &self,
        mut methods: Vec<&'static Method>,
        operands: &[Expression],
        what: &str,
    ) -> Parsed<(Vec<&'static Method>, Class)> {
        methods.retain(|it| {
            it.parameters().zip(operands).all(|(it, operand)| it.may_accept(operand.class))
        });
        let first = *methods.first().ok_or_else(|| self.unsupported(what))?;
        // Another class's method of this name may read the text in another way.
        let agrees =
            |at, parameter| methods.iter().all(|it| it.parameters().nth(at) == Some(parameter));
        for (at, (parameter, operand)) in first.parameters().zip(operands).enumerate() {
            if agrees(at, parameter) {
                self.check_literal(parameter, operand)?;
            }
        }
        if let (true, Some(last)) = (first.prints_last_operand(), operands.last()) {
            self.check_printable(last)?;
        }
        let is_known = methods.iter().all(|it| it.result == first.result);
        Ok((methods, if is_known { first.result } else { Class::Object }))
    }

    /// Refuses a pattern now that would be refused at the first row.
    pub(super) fn check_literal(&self, parameter: Parameter, operand: &Expression) -> Parsed<()> {
        match &operand.kind {
            Kind::Text(text) if !parameter.understands(text) => {
                Err(self.unsupported(&text.to_string()))
            }
            _ => Ok(()),
        }
    }
}

fn signature(class: Class, name: &str, arguments: &[Expression]) -> String {
    library::describe_call(class, name, arguments.iter().map(|it| it.class))
}
