//! Which values a declared type can hold, so that types of different databases can be compared.

use arrow_schema::Field;

/// The key in a field's metadata.
const DECLARED_TYPE: &str = "dagferry.declared_type";
/// The digits of a `numeric` that declares none.
const ANY_DIGITS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Capacity {
    Integer {
        bits: u32,
        is_unsigned: bool,
    },
    Decimal {
        whole: usize,
        scale: usize,
    },
    Float {
        bits: u32,
    },
    Text {
        characters: Option<usize>,
        is_padded: bool,
    },
    Bytes(Option<usize>),
    Date,
    DateTime {
        fraction_digits: usize,
        is_instant: bool,
    },
    /// An enum or a set, up to its closing parenthesis.
    Labels(String),
    Other(String),
}

impl Capacity {
    pub fn of(sql_type: &str) -> Self {
        let text = sql_type.trim().to_lowercase();
        let name = text.split(['(', ' ']).next().unwrap_or_default();
        let sizes = text.split(['(', ')']).nth(1).unwrap_or_default().split(',');
        let sizes: Vec<usize> = sizes.filter_map(|size| size.trim().parse().ok()).collect();
        let size = sizes.first().copied();
        let integer = |bits| Self::Integer { bits, is_unsigned: text.contains("unsigned") };
        let varying = |characters| Self::Text { characters, is_padded: false };
        let time = |usual, is_instant| Self::DateTime {
            fraction_digits: size.unwrap_or(usual),
            is_instant,
        };
        match name {
            "enum" | "set" => Self::Labels(text.trim_end_matches(')').to_owned()),
            _ if text.ends_with(']') => Self::Other(text),
            "tinyint" => integer(8),
            "smallint" => integer(16),
            "mediumint" => integer(24),
            "int" | "integer" => integer(32),
            "bigint" => integer(64),
            "decimal" | "numeric" => match sizes[..] {
                [whole] => Self::Decimal { whole, scale: 0 },
                [all, scale] => Self::Decimal { whole: all.saturating_sub(scale), scale },
                _ => Self::Decimal { whole: ANY_DIGITS, scale: ANY_DIGITS },
            },
            "float" | "real" if sizes.is_empty() => Self::Float { bits: 32 },
            "double" if sizes.is_empty() => Self::Float { bits: 64 },
            "varchar" | "nvarchar" | "varchar2" | "nvarchar2" => varying(size),
            "character" if text.contains("varying") => varying(size),
            "char" | "nchar" | "character" => {
                Self::Text { characters: size.or(Some(1)), is_padded: true }
            }
            "tinytext" => varying(Some(255)),
            "text" | "mediumtext" | "longtext" => varying(None),
            "varbinary" => Self::Bytes(size),
            "blob" | "mediumblob" | "longblob" | "bytea" => Self::Bytes(None),
            "date" => Self::Date,
            "datetime" => time(0, false),
            "timestamptz" => time(6, true),
            "timestamp" if text.ends_with("zone") => time(6, !text.contains("without")),
            "timestamp" => time(0, true),
            _ => Self::Other(text),
        }
    }

    /// Notes the source's type, which Arrow's does not tell, for [`Self::declared_for`].
    pub fn declare(mut field: Field, sql_type: &str) -> Field {
        field.metadata_mut().insert(DECLARED_TYPE.to_owned(), sql_type.to_owned());
        field
    }

    pub fn declared_for(field: &Field) -> Option<Self> {
        field.metadata().get(DECLARED_TYPE).map(|sql_type| Self::of(sql_type))
    }

    /// The digits before and after the point, for an exact number.
    pub fn digits(&self) -> Option<(usize, usize)> {
        match *self {
            Self::Integer { bits, is_unsigned } => {
                Some(((1_u128 << (bits - u32::from(!is_unsigned))).ilog10() as usize + 1, 0))
            }
            Self::Decimal { whole, scale } => Some((whole, scale)),
            _ => None,
        }
    }

    /// Whether it can take every value of `other`.
    pub fn holds(&self, other: &Self) -> bool {
        let is_as_long = |own: &Option<usize>, other: &Option<usize>| {
            own.is_none_or(|own| other.is_some_and(|other| other <= own))
        };
        match (self, other) {
            (Self::Integer { bits, is_unsigned }, Self::Integer { bits: of, is_unsigned: was }) => {
                (is_unsigned == was && bits >= of) || (!is_unsigned && bits > of)
            }
            (Self::Decimal { whole, scale }, _) => {
                other.digits().is_some_and(|(before, after)| before <= *whole && after <= *scale)
            }
            (Self::Float { bits }, Self::Float { bits: of }) => bits >= of,
            (Self::Text { characters, .. }, Self::Text { characters: of, .. })
            | (Self::Bytes(characters), Self::Bytes(of)) => is_as_long(characters, of),
            (Self::Text { characters: None, .. }, _) => !matches!(other, Self::Bytes(_)),
            (Self::DateTime { .. }, Self::Date) => true,
            (
                Self::DateTime { fraction_digits, .. },
                Self::DateTime { fraction_digits: of, .. },
            ) => fraction_digits >= of,
            (Self::Labels(own), Self::Labels(of)) => {
                own == of || own.starts_with(&format!("{of},"))
            }
            _ => self == other,
        }
    }

    /// Whether a change from `old` to this type leaves every value as it was.
    pub fn widens(&self, old: &Self) -> bool {
        let is_alike = match (self, old) {
            (Self::Text { is_padded, .. }, Self::Text { is_padded: was, .. }) => !is_padded && !was,
            (Self::DateTime { is_instant, .. }, Self::DateTime { is_instant: was, .. }) => {
                is_instant == was
            }
            (Self::Integer { .. } | Self::Decimal { .. } | Self::Bytes(_) | Self::Labels(_), _) => {
                true
            }
            _ => false,
        };
        self == old || (is_alike && self.holds(old))
    }
}

#[cfg(test)]
mod tests {
    use super::Capacity;

    #[test]
    fn tells_a_widening_from_a_change_of_values() {
        for (old, new, holds, widens) in [
            ("int(11)", "BIGINT", true, true),
            ("int unsigned", "int", false, false),
            ("int unsigned", "bigint", true, true),
            ("int", "bigint unsigned", false, false),
            ("bigint", "numeric(19,0)", true, true),
            ("bigint(20) unsigned", "numeric(19,0)", false, false),
            ("decimal(10,2)", "DECIMAL(12, 4)", true, true),
            ("decimal(10,2)", "decimal(10,4)", false, false),
            ("varchar(9)", "character varying(20)", true, true),
            ("text", "varchar(20)", false, false),
            ("varchar(9)", "char(20)", true, false),
            ("int", "text", true, false),
            ("bytea", "text", false, false),
            ("float", "double", true, false),
            ("datetime", "timestamp without time zone", true, true),
            ("datetime", "timestamp", true, false),
            ("enum('a')", "enum('a','b')", true, true),
            ("enum('a','b')", "enum('b','a')", false, false),
            ("integer[]", "bigint", false, false),
        ] {
            let (from, to) = (Capacity::of(old), Capacity::of(new));
            assert_eq!((to.holds(&from), to.widens(&from)), (holds, widens), "{old} to {new}");
        }
    }
}
