//! Runs a snippet on one row.

use std::rc::Rc;

use dagferry_base::{Message, message};
use dagferry_sync_core::value::Formats;

use crate::Limits;
use crate::class::Class;
use crate::column::{Field, InputColumn};
use crate::library::{self, Call, Method};
use crate::output::Output;
use crate::syntax::{Block, Catch, Expression, Kind, Operator, Program, RECORD, Slot, Statement};
use crate::value::{Exception, Text, Value};

/// Making a text costs an operation for this many units.
const UNITS_PER_OPERATION: usize = 256;

pub(crate) type Outcome<T = Value> = Result<T, Stop>;

/// Why a snippet ends early. Only an exception can be caught.
pub(crate) enum Stop {
    Thrown(Rc<Exception>),
    BadRow(Message),
    BadJob(Message),
    Limit(&'static str),
    Unsupported(String),
}

pub(crate) fn throw(class: Class, message: &str) -> Stop {
    Stop::Thrown(Rc::new(Exception { class, message: Some(message.into()) }))
}

/// How a statement ends.
enum Flow {
    /// With its value, which the last statement returns.
    Next(Value),
    Break,
    Continue,
    Return(Value),
}

pub(crate) struct Machine<'a> {
    program: &'a Program,
    pub(crate) limits: Limits,
    pub(crate) columns: Vec<InputColumn<'a>>,
    pub(crate) row: usize,
    pub(crate) formats: &'a Formats,
    pub(crate) record: Vec<Field>,
    pub(crate) line: u32,
    /// The objects that templates have printed, each with its text at that time.
    pub(crate) embedded: Vec<(Value, Text)>,
    locals: Vec<Value>,
    /// The closures that are running. Each variable has one place, so none can run twice at once.
    calls: Vec<usize>,
    operations: u64,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        program: &'a Program,
        limits: Limits,
        columns: Vec<InputColumn<'a>>,
        formats: &'a Formats,
    ) -> Self {
        Self {
            program,
            limits,
            columns,
            row: 0,
            formats,
            record: Vec::new(),
            line: 1,
            embedded: Vec::new(),
            locals: vec![Value::Null; program.slots.len()],
            calls: Vec::new(),
            operations: 0,
        }
    }

    /// Nothing of the row before is left, however that ended.
    fn start(&mut self, row: usize) {
        (self.row, self.line, self.operations) = (row, 1, 0);
        self.locals.fill(Value::Null);
        self.locals[RECORD] = Value::Record;
        self.record.clear();
        self.record.extend((0..self.columns.len()).map(Field::Input));
        self.embedded.clear();
        self.calls.clear();
    }

    pub(crate) fn run(
        &mut self,
        row: usize,
        changes: &mut Vec<(usize, Output)>,
    ) -> Outcome<Option<usize>> {
        self.start(row);
        let result = self.body(&self.program.body)?;
        // Groovy prints them only when the template is used, and may have seen the change.
        for (object, text) in std::mem::take(&mut self.embedded) {
            if self.text(&object)? != text {
                return Err(Stop::Unsupported(format!("\"${{{}}}\"", object.class().name())));
            }
        }
        match result {
            Value::Null => Ok(None),
            Value::Record => {
                for (index, field) in self.record.iter().enumerate() {
                    if !matches!(field, Field::Input(from) if *from == index) {
                        changes.push((index, field.output()?));
                    }
                }
                Ok(Some(self.record.len()))
            }
            other => Err(Stop::BadRow(message!("groovy-bad-result", class = other.class().name()))),
        }
    }

    pub(crate) fn spend(&mut self, operations: usize) -> Outcome<()> {
        self.operations += operations as u64;
        if self.operations > self.limits.operations {
            Err(Stop::Limit("operations"))
        } else {
            Ok(())
        }
    }

    /// To be asked before a long text is made.
    pub(crate) fn check_length(&self, units: usize) -> Outcome<()> {
        if units > self.limits.text_length { Err(Stop::Limit("string")) } else { Ok(()) }
    }

    /// Holds a value that was made or changed against the limits.
    fn admit(&mut self, value: Value) -> Outcome {
        let length = value.length().unwrap_or(0);
        match &value {
            Value::Collection(collection) => {
                let is_map = collection.class.is_a(Class::Map);
                if length > if is_map { self.limits.map_entries } else { self.limits.items } {
                    return Err(Stop::Limit("items"));
                } else if collection.depth > self.limits.depth {
                    return Err(Stop::Limit("depth"));
                }
            }
            Value::Text(..) | Value::Bytes(_) => {
                self.check_length(length)?;
                self.spend(length / UNITS_PER_OPERATION)?;
            }
            _ => {}
        }
        self.spend(1).map(|()| value)
    }

    pub(crate) fn call_closure(&mut self, closure: &Value, arguments: &[Value]) -> Outcome {
        let &Value::Closure(index) = closure else {
            return Err(throw(Class::NullPointerException, "The closure is null"));
        };
        let closure = &self.program.closures[index];
        if self.calls.contains(&index) || closure.parameters.len().max(1) != arguments.len().max(1)
        {
            return Err(Stop::Unsupported(library::describe_call(
                Class::Closure,
                "call",
                arguments.iter().map(Value::class),
            )));
        } else if self.calls.len() == self.limits.depth {
            return Err(Stop::Limit("depth"));
        }
        for (at, &slot) in closure.parameters.iter().enumerate() {
            self.store(slot, arguments.get(at).cloned().unwrap_or_default())?;
        }
        self.calls.push(index);
        let result = self.spend(1).and_then(|()| self.body(&closure.body));
        self.calls.pop();
        result
    }

    fn body(&mut self, block: &Block) -> Outcome {
        Ok(match self.block(block)? {
            Flow::Next(value) | Flow::Return(value) => value,
            Flow::Break | Flow::Continue => Value::Null,
        })
    }

    fn block(&mut self, block: &[Statement]) -> Outcome<Flow> {
        let mut flow = Flow::Next(Value::Null);
        for statement in block {
            flow = self.statement(statement)?;
            if !matches!(flow, Flow::Next(_)) {
                break;
            }
        }
        Ok(flow)
    }

    fn statement(&mut self, statement: &Statement) -> Outcome<Flow> {
        match statement {
            Statement::Expression(expression) => self.evaluate(expression).map(Flow::Next),
            Statement::Block(block) => self.block(block),
            Statement::If { branches, otherwise } => {
                for (condition, then) in branches {
                    if self.holds(condition)? {
                        return self.block(then);
                    }
                }
                self.block(otherwise)
            }
            Statement::Loop { condition, step, body } => self.repeat(body, |machine, round| {
                if round > 0 {
                    machine.block(step)?;
                }
                condition.as_ref().map_or(Ok(true), |it| machine.holds(it))
            }),
            Statement::ForEach { variable, items, body } => {
                let items = self.evaluate(items)?;
                self.repeat(body, |machine, round| {
                    items
                        .item(round)?
                        .map_or(Ok(false), |item| machine.store(*variable, item).map(|_| true))
                })
            }
            Statement::Switch { subject, cases } => self.switch(subject, cases),
            Statement::Try { body, catches, finally } => self.attempt(body, catches, finally),
            Statement::Return(value) => {
                Ok(Flow::Return(value.as_ref().map(|it| self.evaluate(it)).transpose()?.into()))
            }
            Statement::Throw(exception) => Err(match self.evaluate(exception)? {
                Value::Exception(exception) => Stop::Thrown(exception),
                other => throw(Class::ClassCastException, other.class().name()),
            }),
            Statement::Break => Ok(Flow::Break),
            Statement::Continue => Ok(Flow::Continue),
        }
    }

    /// `begin` prepares a round, and says whether there is one.
    fn repeat(
        &mut self,
        body: &Block,
        begin: impl Fn(&mut Self, usize) -> Outcome<bool>,
    ) -> Outcome<Flow> {
        let mut round = 0;
        while self.spend(1).and_then(|()| begin(self, round))? {
            match self.block(body)? {
                Flow::Break => break,
                Flow::Return(value) => return Ok(Flow::Return(value)),
                Flow::Next(_) | Flow::Continue => round += 1,
            }
        }
        Ok(Flow::Next(Value::Null))
    }

    fn switch(
        &mut self,
        subject: &Expression,
        cases: &[(Option<Expression>, Block)],
    ) -> Outcome<Flow> {
        let (subject, mut has_matched, mut last) = (self.evaluate(subject)?, false, Value::Null);
        for (label, statements) in cases {
            has_matched = match label {
                Some(label) if !has_matched => {
                    self.evaluate(label).and_then(|it| self.is_case(&it, &subject))?
                }
                _ => true,
            };
            for statement in statements.iter().filter(|_| has_matched) {
                match self.statement(statement)? {
                    Flow::Next(value) => last = value,
                    Flow::Break => return Ok(Flow::Next(last)),
                    flow => return Ok(flow),
                }
            }
        }
        Ok(Flow::Next(last))
    }

    fn attempt(&mut self, body: &Block, catches: &[Catch], finally: &Block) -> Outcome<Flow> {
        let mut outcome = self.block(body);
        if let Err(Stop::Thrown(exception)) = &outcome
            && let Some(catch) =
                catches.iter().find(|it| it.classes.iter().any(|&it| exception.class.is_a(it)))
        {
            self.locals[catch.variable] = Value::Exception(Rc::clone(exception));
            outcome = self.block(&catch.body);
        }
        if !matches!(outcome, Ok(_) | Err(Stop::Thrown(_))) {
            return outcome;
        }
        match self.block(finally)? {
            Flow::Next(_) => outcome,
            flow => Ok(flow),
        }
    }

    fn holds(&mut self, condition: &Expression) -> Outcome<bool> {
        self.evaluate(condition)?.is_true()
    }

    fn store(&mut self, slot: Slot, value: Value) -> Outcome {
        let value = self.cast(value, self.program.slots[slot])?;
        self.locals[slot] = value.clone();
        Ok(value)
    }

    fn evaluate_all(&mut self, expressions: &[Expression]) -> Outcome<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            values.push(self.evaluate(expression)?);
        }
        Ok(values)
    }

    fn evaluate(&mut self, expression: &Expression) -> Outcome {
        self.line = expression.line;
        let made = match &expression.kind {
            Kind::Null => return Ok(Value::Null),
            Kind::Boolean(value) => return Ok(Value::Boolean(*value)),
            Kind::Number(number) => return Ok(Value::Number(number.clone())),
            Kind::Text(text) => return Ok(text.clone().into()),
            Kind::Closure(index) => return Ok(Value::Closure(*index)),
            Kind::Local(slot) => return Ok(self.locals[*slot].clone()),
            Kind::List(items) => self.evaluate_all(items).map(Value::list),
            Kind::Map(items) => self.evaluate_all(items).map(library::map_of),
            Kind::Unary(operator, operand) => {
                self.evaluate(operand).and_then(|it| self.unary(*operator, it))
            }
            Kind::Binary(operator, pair) => self.binary(*operator, pair),
            Kind::And(pair) => Ok((self.holds(&pair[0])? && self.holds(&pair[1])?).into()),
            Kind::Or(pair) => Ok((self.holds(&pair[0])? || self.holds(&pair[1])?).into()),
            Kind::Elvis(pair) => self
                .evaluate(&pair[0])
                .and_then(|it| if it.is_true()? { Ok(it) } else { self.evaluate(&pair[1]) }),
            Kind::Ternary(parts) => {
                self.holds(&parts[0]).and_then(|it| self.evaluate(&parts[if it { 1 } else { 2 }]))
            }
            Kind::Assign { target, operator, value } => {
                return self.assign(target, *operator, value);
            }
            Kind::Postfix(slot, operator) => self.postfix(*slot, *operator),
            Kind::Call { methods, operands, is_null_safe, property } => {
                self.call(methods, operands, *is_null_safe, property.as_ref())
            }
        };
        self.admit(made?)
    }

    fn binary(&mut self, operator: Operator, [left, right]: &[Expression; 2]) -> Outcome {
        let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
        self.operate(operator, &left, &right)
    }

    fn postfix(&mut self, slot: Slot, operator: Operator) -> Outcome {
        let old = self.locals[slot].clone();
        if !matches!(old, Value::Number(_) | Value::Null) {
            return Err(Stop::Unsupported(format!(
                "{}{}",
                old.class().name(),
                operator.symbol().repeat(2)
            )));
        }
        let new = self.operate(operator, &old, &1.into())?;
        self.store(slot, new).map(|_| old)
    }

    fn assign(
        &mut self,
        target: &Expression,
        operator: Option<Operator>,
        value: &Expression,
    ) -> Outcome {
        let combined = |machine: &mut Self, old: &dyn Fn(&mut Self) -> Outcome| match operator {
            Some(operator) => {
                let (old, value) = (old(machine)?, machine.evaluate(value)?);
                machine.operate(operator, &old, &value).and_then(|new| machine.admit(new))
            }
            None => machine.evaluate(value),
        };
        match &target.kind {
            Kind::Binary(_, pair) => {
                let (collection, key) = (self.evaluate(&pair[0])?, self.evaluate(&pair[1])?);
                let new =
                    combined(self, &|machine| machine.operate(Operator::Index, &collection, &key))?;
                self.invoke("putAt", vec![collection, key, new.clone()]).map(|_| new)
            }
            &Kind::Local(slot) => combined(self, &|machine| Ok(machine.locals[slot].clone()))
                .and_then(|new| self.store(slot, new)),
            _ => Err(Stop::Unsupported("=".to_owned())),
        }
    }

    fn call(
        &mut self,
        methods: &[&Method],
        operands: &[Expression],
        is_null_safe: bool,
        property: Option<&Text>,
    ) -> Outcome {
        let (line, mut values) = (self.line, Vec::with_capacity(operands.len()));
        for operand in operands {
            values.push(self.evaluate(operand)?);
            if is_null_safe && values[0].is_null() {
                return Ok(Value::Null);
            }
        }
        self.line = line;
        match property.map(|name| (name, values[0].class())) {
            // Every property of a map is a key, even `empty` and `class`.
            Some((name, class)) if class.is_a(Class::Map) => {
                values.push(name.clone().into());
                self.invoke("get", values)
            }
            Some((name, class)) if methods.is_empty() && class != Class::Null => {
                Err(Stop::Unsupported(format!("{}.{name}", class.name())))
            }
            _ => self.dispatch(methods, values),
        }
    }

    /// Calls the method by which Groovy defines an operator.
    pub(crate) fn invoke(&mut self, name: &str, operands: Vec<Value>) -> Outcome {
        self.dispatch(library::named(name), operands)
    }

    fn dispatch(&mut self, methods: &[&Method], operands: Vec<Value>) -> Outcome {
        let Some(method) = methods.iter().find(|method| method.accepts(&operands)) else {
            return Err(library::missing_method(methods, &operands));
        };
        (method.run)(&mut Call { machine: self, method, operands })
    }
}
