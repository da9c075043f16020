"""One session's T-SQL: parsed by sqlglot, and run on SQLite."""

import contextlib
import datetime
import json
import re
import sqlite3
from dataclasses import dataclass, field

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.dialects.tsql import TSQL
from values import COLLATIONS, NUMBERS, SCALED, USUAL, Type

LOCKS = {}
STRING = r"N?'((?:[^']|'')*)'"
ERRORS = {"no such table": 208, "no such column": 207, "UNIQUE": 2627, "NOT NULL": 515, "CHECK": 547}
CATALOG = """
    CREATE TEMP VIEW sys_tables AS SELECT name, name object_id, 1 schema_id, 0 is_ms_shipped
        FROM main.sqlite_master WHERE type = 'table';
    CREATE TEMP VIEW sys_columns AS SELECT object_id, cid column_id, c.name, NOT "notnull" is_nullable, pk,
        collation_of(type) collation_name FROM sys_tables, pragma_table_info(object_id) c;
    CREATE TEMP VIEW sys_indexes AS SELECT object_id, 1 index_id, 1 is_primary_key, 1 is_unique, 0 has_filter,
        0 is_disabled FROM sys_tables;
    CREATE TEMP VIEW sys_index_columns AS SELECT object_id, 1 index_id, column_id, pk key_ordinal FROM sys_columns;
    CREATE TEMP TABLE sys_extended_properties (class, major_id, minor_id, name, value);
"""


class SqlError(Exception):
    """A number and a text."""


@dataclass
class Column:
    name: str
    type: Type | None
    is_nullable: bool = True
    is_identity: bool = False


@dataclass
class Result:
    columns: list
    rows: list = field(default_factory=list)


def scalar(value, sql_type):
    return Result([Column("", Type(sql_type))], [[value]])


class ExactFloats(TSQL):
    """sqlglot reads both `real` and `float` as its FLOAT. Here only `real` is."""

    class Tokenizer(TSQL.Tokenizer):
        KEYWORDS = TSQL.Tokenizer.KEYWORDS | {"FLOAT": TokenType.DOUBLE}


def parse(sql):
    return sqlglot.parse_one(sql, read=ExactFloats)


def type_of(node, collation=USUAL):
    if node.is_type("float"):
        return Type("real", collation)
    sql = node.sql("tsql").lower().replace(" ", "").replace("integer", "int").replace("numeric", "decimal")
    return Type(sql + "(7)" if sql in SCALED else sql, collation)


def declared(text):
    """SQLite's type of a column holds ours in hexadecimal, so that only its first word decides the affinity."""
    sql, collation, is_identity = json.loads(bytes.fromhex(text.split(" x")[1]))
    return Type(sql, collation), is_identity


def collation_of(kind):
    return kind.collation if kind.codec else None


def name_of(table):
    return ("#" if table.this.args.get("temporary") else "") + table.name


class Session:
    def __init__(self, folder, database):
        self.folder, self.database = folder, database
        self.depth, self.changed, self.identity_insert = 0, 0, None
        self.store = sqlite3.connect(f"{folder}/{database}.db", timeout=300, isolation_level=None)
        for name, function in {
            "collation_of": lambda text: collation_of(declared(text)[0]),
            "converted": lambda value, sql: Type(sql).convert(value),
            "OBJECT_ID": self.object_id,
            "SCHEMA_ID": lambda: 1,
            "CONCAT": lambda *texts: "".join(texts),
            "DB_NAME": lambda: database,
            "DATABASEPROPERTYEX": lambda _, name: USUAL,
            "COLLATIONPROPERTY": lambda name, _: COLLATIONS[name][0],
        }.items():
            self.store.create_function(name, -1, function)
        self.store.executescript(f"PRAGMA journal_mode = wal; PRAGMA synchronous = off; {CATALOG}")

    def close(self):
        self.store.close()
        self.release("Session", "Transaction")

    def release(self, *owners):
        for name, (session, owner) in list(LOCKS.items()):
            if session is self and owner in owners:
                del LOCKS[name]

    def object_id(self, name):
        name = name.split(".")[-1].strip("[]")
        return name if self.table_columns(name) else None

    def table_columns(self, name):
        rows = self.store.execute('SELECT name, type, "notnull" FROM pragma_table_info(?)', [name]).fetchall()
        return [Column(name, declared(it)[0], not required, declared(it)[1]) for name, it, required in rows]

    def write(self, sql, values=()):
        """SQLite's transaction begins only here, so that one which has not written holds nobody up."""
        if self.depth and not self.store.in_transaction:
            self.store.execute("BEGIN IMMEDIATE")
        self.changed = self.store.execute(sql, values).rowcount

    @contextlib.contextmanager
    def errors(self):
        try:
            yield
        except sqlite3.Error as error:
            raise SqlError(next((n for text, n in ERRORS.items() if text in str(error)), 50000), str(error)) from error
        except sqlglot.errors.SqlglotError as error:
            raise SqlError(102, str(error)) from error

    def run(self, batch, parameters=()):
        """Yields the result of each query."""
        with self.errors():
            if found := re.fullmatch(rf"DECLARE .* sp_getapplock {STRING}, 'Exclusive', '(\w+)', 0; .*", batch):
                holder, _ = LOCKS.setdefault((self.database, found[1]), (self, found[2]))
                yield scalar(0 if holder is self else -1, "int")
                return
            for statement in re.findall(r"(?:'[^']*'|--.*|[^;])+", batch):
                if statement.strip() and (result := self.statement(statement.strip(), parameters)):
                    yield result

    def statement(self, sql, parameters=()):
        def matches(pattern):
            return re.fullmatch(pattern, sql, re.DOTALL | re.IGNORECASE)

        if found := matches(r"SET IDENTITY_INSERT (\S+) (ON|OFF)"):
            self.identity_insert = self.object_id(found[1]) if found[2].upper() == "ON" else None
        elif matches(r"(SET|USE|DROP DATABASE|ALTER DATABASE) .*"):
            pass
        elif found := matches(r"CREATE DATABASE (\w+).*"):
            Session(self.folder, found[1]).close()
        elif matches(r"BEGIN TRAN\w*"):
            self.depth += 1
        elif found := matches(r"(SAVE|ROLLBACK) TRANSACTION (\w+)"):
            self.write(("SAVEPOINT " if found[1] == "SAVE" else "ROLLBACK TO ") + found[2])
        elif matches("WHILE @@TRANCOUNT > 1 COMMIT"):
            self.depth = min(self.depth, 1)
        elif found := matches(r"(?:IF @@TRANCOUNT > 0 )?(COMMIT|ROLLBACK)( TRAN\w*)?"):
            self.depth = self.depth - 1 if found[1].upper() == "COMMIT" else 0
            if not self.depth:
                if self.store.in_transaction:
                    self.store.execute(found[1])
                self.release("Transaction")
        elif found := matches(rf"IF OBJECT_ID\({STRING}\) IS (NOT )?NULL (.*)"):
            if bool(self.object_id(found[1])) == bool(found[2]):
                return self.statement(found[3])
        elif found := matches(rf"EXEC sp_describe_first_result_set {STRING}"):
            return self.describe(found[1].replace("''", "'"))
        elif found := matches(rf"EXEC sp_executesql {STRING}(?: WITH RESULT SETS \((.*)\))?"):
            result = self.statement(found[1].replace("''", "'"))
            return Result(self.definitions(parse(f"CREATE TABLE t {found[2]}")), result.rows) if found[2] else result
        elif matches(r"SELECT SYSUTCDATETIME\(\)"):
            return scalar(f"{datetime.datetime.now(datetime.UTC):%F %T.%f}", "datetime2(7)")
        elif matches(r"SELECT DATEPART\(TZOFFSET.*"):
            return scalar(0, "int")
        elif "sys.dm_" in sql:
            parse(sql)
            raise SqlError(300, "VIEW SERVER STATE permission was denied.")
        else:
            variables = {"@@MICROSOFTVERSION": 16 << 24, "@@SERVERNAME": "'emulator'", "@@TRANCOUNT": self.depth}
            for name, value in (variables | {"ROWCOUNT_BIG()": self.changed, "@P1": ":P1"}).items():
                sql = sql.replace(name, str(value))
            return self.execute(parse(sql), parameters)

    def execute(self, tree, parameters):
        if isinstance(tree, exp.Query):
            cursor = self.store.execute(self.for_sqlite(tree))
            rows, columns = cursor.fetchall(), self.result_columns(tree)
            for index, column in enumerate(columns):
                is_integer = all(isinstance(row[index], int | None) for row in rows)
                column.type = column.type or Type("bigint" if is_integer else "nvarchar(4000)")
            return Result(columns, rows)
        if isinstance(tree, exp.Create):
            return self.create(tree)
        if isinstance(tree, exp.TruncateTable):
            return self.write(f'DELETE FROM "{tree.expressions[0].name}"')
        if isinstance(tree, exp.Insert):
            table = tree.find(exp.Table)
            names = [name.name for name in tree.this.expressions]
            identities = [it.name for it in self.table_columns(table.name) if it.is_identity]
            if set(identities) & set(names) and self.identity_insert != table.name:
                raise SqlError(544, "Cannot insert explicit value for identity column")
        if isinstance(tree, exp.Update) and (source := tree.args.get("from_")):
            join = source.this.args.pop("joins")[0]
            tree.set("this", source.this)
            source.set("this", join.this)
            tree.where(join.args["on"], copy=False)
        self.write(self.for_sqlite(tree), parameters)

    def for_sqlite(self, tree):
        def rewrite(node):
            if isinstance(node, exp.Cast | exp.Convert):
                value, to = (node.this, node.to) if isinstance(node, exp.Cast) else (node.expression, node.this)
                arguments = [value.transform(rewrite), exp.Literal.string(type_of(to).sql)]
                return exp.Anonymous(this="converted", expressions=arguments)
            if isinstance(node, exp.DateAdd):
                days = exp.Literal.string(f"{node.expression.name} {node.unit.name}")
                return exp.Anonymous(this="date", expressions=[node.this.transform(rewrite), days])
            if isinstance(node, exp.Table):
                name = f"sys_{node.name}" if node.db == "sys" else name_of(node)
                node.set("this", exp.to_identifier(name, quoted=True))
                node.set("db", None)
            if isinstance(node, exp.Collate):
                return node.this.transform(rewrite)
            return exp.Literal.string(node.name) if isinstance(node, exp.National) else node

        return tree.transform(rewrite).sql("sqlite", comments=False)

    def definitions(self, create):
        def column(node):
            collation = node.find(exp.CollateColumnConstraint)
            required = node.find(exp.NotNullColumnConstraint)
            return Column(
                node.name,
                type_of(node.kind, collation.this.name if collation and collation.this.name in COLLATIONS else USUAL),
                not (node.find(exp.PrimaryKeyColumnConstraint) or required and not required.args.get("allow_null")),
                bool(node.find(exp.AutoIncrementColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)),
            )

        return [column(node) for node in create.this.expressions if isinstance(node, exp.ColumnDef)]

    def create(self, tree):
        lines = []
        for it in self.definitions(tree):
            affinity = "NUMERIC" if it.type.name in NUMBERS else "BLOB" if "binary" in it.type.name else "TEXT"
            ours = json.dumps([it.type.sql, it.type.collation, it.is_identity]).encode().hex()
            lines.append(f'"{it.name}" {affinity} x{ours}' + ("" if it.is_nullable else " NOT NULL"))
        key = [it.parent.parent.name for it in tree.find_all(exp.PrimaryKeyColumnConstraint)]
        key += [it.find(exp.Identifier).name for primary in tree.find_all(exp.PrimaryKey) for it in primary.expressions]
        lines += [f"PRIMARY KEY ({', '.join(key)})"] if key else []
        lines += [check.sql("sqlite") for check in tree.find_all(exp.CheckColumnConstraint)]
        name = name_of(tree.this.this)
        self.write(f'CREATE {"TEMP" if name.startswith("#") else ""} TABLE "{name}" ({", ".join(lines)})')

    def result_columns(self, query):
        """A column's type is `None` if only its values can tell."""
        tables = [name_of(table) for table in query.find_all(exp.Table) if table.db != "sys"]
        known = [column for table in tables for column in self.table_columns(table)]
        columns = []
        for item in query.selects:
            value = item.unalias()
            value = value.this if isinstance(value, exp.Min | exp.Max) else value
            if item.is_star:
                columns += known
            elif isinstance(value, exp.Column) and (same := [it for it in known if it.name == value.name]):
                columns.append(Column(item.alias_or_name, same[0].type, same[0].is_nullable, same[0].is_identity))
            else:
                to = value.to if isinstance(value, exp.Cast) else value.this if isinstance(value, exp.Convert) else None
                columns.append(Column(item.alias, to and type_of(to)))
        return columns

    def describe(self, sql):
        names = {"name": "nvarchar(128)", "system_type_name": "nvarchar(128)", "collation_name": "nvarchar(128)"}
        names |= {"is_nullable": "bit", "is_identity_column": "bit"}
        result = Result([Column(name, Type(kind)) for name, kind in names.items()])
        if sql.upper().startswith("EXEC"):
            raise SqlError(11514, "The metadata could not be determined because the statement contains dynamic SQL.")
        if isinstance(tree := parse(sql), exp.Query):
            for it in self.execute(tree, ()).columns:
                result.rows.append([it.name, it.type.sql, collation_of(it.type), it.is_nullable, it.is_identity])
        return result
