//! Turns a snippet into a tree in which every name is resolved.

mod calls;
mod expressions;
mod lexer;
mod parser;
mod statements;

use dagferry_base::Message;

pub use self::lexer::ends_in_string;
use self::parser::Parser;
use crate::class::{Class, Type};
use crate::library::Method;
use crate::number::Number;
use crate::value::Text;

/// The place of a local variable among those of the snippet.
pub(crate) type Slot = usize;

pub(crate) const RECORD: Slot = 0;

pub(crate) struct Program {
    pub(crate) body: Block,
    pub(crate) slots: Vec<Type>,
    pub(crate) closures: Vec<Closure>,
}

pub(crate) struct Closure {
    pub(crate) parameters: Vec<Slot>,
    pub(crate) body: Block,
}

pub(crate) type Block = Vec<Statement>;

pub(crate) enum Statement {
    Expression(Expression),
    Block(Block),
    If {
        branches: Vec<(Expression, Block)>,
        otherwise: Block,
    },
    Loop {
        condition: Option<Expression>,
        step: Block,
        body: Block,
    },
    ForEach {
        variable: Slot,
        items: Expression,
        body: Block,
    },
    /// A case without a label is `default`.
    Switch {
        subject: Expression,
        cases: Vec<(Option<Expression>, Block)>,
    },
    Try {
        body: Block,
        catches: Vec<Catch>,
        finally: Block,
    },
    Return(Option<Expression>),
    Throw(Expression),
    Break,
    Continue,
}

pub(crate) struct Catch {
    pub(crate) classes: Vec<Class>,
    pub(crate) variable: Slot,
    pub(crate) body: Block,
}

pub(crate) struct Expression {
    pub(crate) kind: Kind,
    pub(crate) line: u32,
    /// A class that its value is sure to have, unless it is null.
    class: Class,
    height: usize,
}

pub(crate) enum Kind {
    Null,
    Boolean(bool),
    Number(Number),
    Text(Text),
    Closure(usize),
    Local(Slot),
    List(Vec<Expression>),
    /// Keys and values in turn.
    Map(Vec<Expression>),
    Unary(Unary, Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
    And(Box<[Expression; 2]>),
    Or(Box<[Expression; 2]>),
    Elvis(Box<[Expression; 2]>),
    Ternary(Box<[Expression; 3]>),
    Assign {
        target: Box<Expression>,
        operator: Option<Operator>,
        value: Box<Expression>,
    },
    /// `x++` and `x--`, which give the old value.
    Postfix(Slot, Operator),
    /// The receiver is the first operand. `methods` are those of this name and number of arguments.
    Call {
        methods: Vec<&'static Method>,
        operands: Vec<Expression>,
        is_null_safe: bool,
        /// The name in `receiver.name`, whose getters the methods are.
        property: Option<Text>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Unary {
    Not,
    Negate,
    /// `~`, which makes a pattern of a string.
    Complement,
    /// Marks the joined parts of `"a${b}"`.
    Template,
    /// Marks a value in it.
    Embedded,
    Cast(Type),
    As(Type),
    InstanceOf(Class),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Compare,
    Find,
    Match,
    In,
    Range,
    ExclusiveRange,
    Index,
}

impl Operator {
    /// With their precedence. A higher one binds tighter.
    const TABLE: [(&str, Self, u8); 24] = [
        ("|", Self::BitOr, 3),
        ("^", Self::BitXor, 4),
        ("&", Self::BitAnd, 5),
        ("=~", Self::Find, 6),
        ("==~", Self::Match, 6),
        ("==", Self::Equal, 7),
        ("!=", Self::NotEqual, 7),
        ("<=>", Self::Compare, 7),
        ("<", Self::Less, 8),
        ("<=", Self::LessOrEqual, 8),
        (">", Self::Greater, 8),
        (">=", Self::GreaterOrEqual, 8),
        ("in", Self::In, 8),
        ("<<", Self::ShiftLeft, 9),
        (">>", Self::ShiftRight, 9),
        (">>>", Self::ShiftRightUnsigned, 9),
        ("..", Self::Range, 9),
        ("..<", Self::ExclusiveRange, 9),
        ("+", Self::Add, 10),
        ("-", Self::Subtract, 10),
        ("*", Self::Multiply, 11),
        ("/", Self::Divide, 11),
        ("%", Self::Remainder, 11),
        ("**", Self::Power, 12),
    ];

    fn spelt(symbol: &str) -> Option<(Self, u8)> {
        Self::TABLE.iter().find(|row| row.0 == symbol).map(|row| (row.1, row.2))
    }

    pub(crate) fn symbol(self) -> &'static str {
        Self::TABLE.iter().find(|row| row.1 == self).map_or("[]", |row| row.0)
    }
}

pub(crate) fn parse(imports: &str, code: &str) -> Result<Program, Message> {
    let mut parser = Parser::new();
    parser.read(imports).and_then(|()| parser.expect_end()).map_err(|it| it.at("extraPackage"))?;
    parser.read(code)?;
    parser.program()
}
