//! The classes that a snippet can name, and their ancestors.

macro_rules! classes {
    ($($package:literal { $($class:ident $(= $name:literal)? $(: $parent:ident)?),* $(,)? })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(clippy::enum_variant_names, reason = "these are Java's names")]
        pub(crate) enum Class { $($($class,)*)* }

        impl Class {
            const ALL: &[Self] = &[$($(Self::$class,)*)*];

            pub(crate) fn name(self) -> &'static str {
                match self { $($(Self::$class => [$($name,)? stringify!($class)][0],)*)* }
            }

            pub(crate) fn package(self) -> &'static str {
                match self { $($(Self::$class => $package,)*)* }
            }

            fn parent(self) -> Self {
                match self { $($(Self::$class => [$(Self::$parent,)? Self::Object][0],)*)* }
            }
        }
    };
}

classes! {
    "java.lang" {
        Object, Boolean, Character, CharSequence, Number, Math, System,
        String: CharSequence, StringBuilder: CharSequence,
        Byte: Number, Integer: Number, Long: Number, Float: Number, Double: Number,
        Throwable, Exception: Throwable, RuntimeException: Exception,
        ArithmeticException: RuntimeException, ClassCastException: RuntimeException,
        IllegalArgumentException: RuntimeException, IllegalStateException: RuntimeException,
        IndexOutOfBoundsException: RuntimeException, NullPointerException: RuntimeException,
        UnsupportedOperationException: RuntimeException,
        ArrayIndexOutOfBoundsException: IndexOutOfBoundsException,
        StringIndexOutOfBoundsException: IndexOutOfBoundsException,
        NumberFormatException: IllegalArgumentException,
    }
    "java.math" { BigDecimal: Number, BigInteger: Number, RoundingMode }
    "java.util" {
        Arrays, Base64, Calendar, Date, Map, TimeZone, Uuid = "UUID",
        HashMap: Map, LinkedHashMap: Map,
        List: Sequence, ArrayList: List, NoSuchElementException: RuntimeException,
    }
    "java.util.regex" { Matcher, Pattern }
    "java.text" { DateFormat, SimpleDateFormat: DateFormat, DecimalFormat, ParseException: Exception }
    "java.sql" { SqlDate = "Date": Date, Time: Date, Timestamp: Date }
    "java.net" { UrlEncoder = "URLEncoder", UrlDecoder = "URLDecoder" }
    "java.nio.charset" { Charset, StandardCharsets }
    "java.security" { MessageDigest }
    "groovy.lang" { Closure, Range: List }
    "org.apache.commons.lang3" { StringUtils }
    "org.apache.commons.codec.digest" { DigestUtils }
    "com.alibaba.datax.common.exception" { DataXException: RuntimeException }
    "com.alibaba.datax.core.transport.transformer" { Helpers = "GroovyTransformerStaticUtil" }
    "com.alibaba.datax.common.element" {
        Record, Column, ColumnType = "Column.Type",
        BoolColumn: Column, BytesColumn: Column, DateColumn: Column,
        DoubleColumn: Column, LongColumn: Column, StringColumn: Column,
    }
    // Snippets cannot name these.
    "" {
        Null, Sequence, Array: Sequence, Bytes, Encoder, Decoder,
    }
}

impl Class {
    pub(crate) fn is_a(self, ancestor: Self) -> bool {
        self == ancestor || self != Self::Object && self.parent().is_a(ancestor)
    }

    /// By the name of its variant, as the library's signatures spell it.
    pub(crate) fn of_variant(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|class| format!("{class:?}") == name)
    }

    /// By its name in a snippet, with or without its package.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = name
            .replace("StringBuffer", "StringBuilder")
            .replace(".lang.StringU", ".lang3.StringU");
        Self::ALL.iter().copied().filter(|class| !class.package().is_empty()).find(|class| {
            let package = name.strip_suffix(class.name()).map(|rest| rest.strip_suffix('.'));
            name == class.name() || package == Some(Some(class.package()))
        })
    }
}

/// The type of a variable or a cast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) class: Class,
    /// Such as `int`, which cannot hold null.
    pub(crate) is_primitive: bool,
}

impl Type {
    pub(crate) const ANY: Self = Self::of(Class::Object);

    pub(crate) const fn of(class: Class) -> Self {
        Self { class, is_primitive: false }
    }

    pub(crate) fn primitive(name: &str) -> Option<Self> {
        let class = match name {
            "boolean" => Class::Boolean,
            "byte" => Class::Byte,
            "char" => Class::Character,
            "int" => Class::Integer,
            "long" => Class::Long,
            "float" => Class::Float,
            "double" => Class::Double,
            _ => return None,
        };
        Some(Self { class, is_primitive: true })
    }
}
