use dagferry_base::lineage::{DEFAULT_HIVE, Dataset, Lineage};

use super::Naming;
use crate::Dialect;
use crate::sql::samples::{HIVE, MYSQL, POSTGRES};

/// A line for each statement that uses a table: `reads > loads ~changes ?`.
fn traced(script: &str, dialect: &Dialect, naming: &Naming) -> Vec<String> {
    let line = |step: &Lineage| {
        let name = |mark: &str, it: &Dataset| {
            format!("{mark}{}/{}", it.name, it.partition).trim_end_matches('/').to_owned()
        };
        let lists = [("", &step.reads), (">", &step.loads), ("~", &step.changes)];
        let words = lists.iter().flat_map(|(mark, list)| list.iter().map(|it| name(mark, it)));
        words.chain(step.is_incomplete.then(|| "?".into())).collect::<Vec<_>>().join(" ")
    };
    naming.trace(script, dialect).iter().filter(|it| !it.is_empty()).map(line).collect()
}

#[test]
fn a_hive_script() {
    let script = "
        set hive.exec.dynamic.partition.mode=nonstrict; add jar /x/y.jar;
        create external table if not exists dw.a (id int) stored by 'x.Y' with serdeproperties ('a'='b');
        use DW;
        insert overwrite table `sales` partition (dt='2024-03-05', region)
            select o.id, x from ods.orders o join users u on u.id = o.uid lateral view explode(o.items) t as x;
        with orders as (select * from orders), b as (select * from orders)
            insert into table c partition (dt=20240305) select * from b;
        load data inpath '/in/logs/dt=1' overwrite into table logs partition (dt='1');
        alter table logs add if not exists partition (dt='2') location 'hdfs://nn/in/logs/dt=2';
        insert overwrite directory '/out' select * from c;
        from a insert overwrite table b select 1 insert overwrite table c select 2";
    let expected = [
        "dw.users ods.orders >dw.sales/dt=2024-03-05",
        "dw.orders >dw.c/dt=20240305",
        "/in/logs/dt=1 >dw.logs/dt=1",
        "/in/logs/dt=2 ~dw.logs",
        "dw.c >/out",
        "?",
    ];
    assert_eq!(traced(script, &HIVE, &Naming::new(DEFAULT_HIVE, "default")), expected);
}

#[test]
fn only_statements_that_add_rows_and_commit_are_loads() {
    let script = "
        truncate table a; delete from a where id in (select id from b); update a set n = 1;
        replace into a select * from other.b; call fill();
        begin; insert into c values (1); rollback;
        create temporary table t (id int); insert into t select id from d; insert into e select * from t;
        select 1 from dual; rename table f_new to f; drop table if exists g, t; drop view v";
    let expected = [
        "~shop.a",
        "shop.b ~shop.a",
        "~shop.a",
        "other.b >shop.a",
        "?",
        "~shop.c",
        "shop.d",
        "shop.d >shop.e",
        "shop.f_new >shop.f",
        "~shop.g",
    ];
    let dialect = Dialect { name: "MySQL", ..MYSQL };
    assert_eq!(traced(script, &dialect, &Naming::of_address("mysql://db:3306/shop")), expected);
}

#[test]
fn a_job_and_a_script_give_a_table_one_name() {
    let of_job = Naming::of_address("postgresql://127.0.0.1:5432/dw").in_schema("public");
    let of_script = Naming::of_address("postgresql://LOCALHOST:5432/dw").in_schema("public");
    let script = "set search_path to ods, public; create table Orders as select 1 from generate_series(1, 2)";
    let traced = of_script.trace(script, &Dialect { name: "PostgreSQL", ..POSTGRES });
    assert_eq!(traced[1], Lineage::loading([of_job.table("\"ods\".orders")]));
    assert_eq!(traced[1].loads[0].address(), "postgresql://localhost:5432/dw.ods.orders");
}

#[test]
fn no_statement_is_too_deep() {
    let naming = Naming::new(DEFAULT_HIVE, "default");
    let sum = |terms| format!("select 1{} from a", "+1".repeat(terms));
    assert_eq!(traced(&sum(100_000), &HIVE, &naming), ["default.a"]);
    assert_eq!(traced(&sum(200_000), &HIVE, &naming), ["?"]);
    let nested = format!("select {}1{}", "(".repeat(5000), ")".repeat(5000));
    assert_eq!(traced(&nested, &HIVE, &naming), ["?"]);
}
