-- # options before the query
create or replace table r using delta partitioned by (x) tblproperties ('e' = 'f') comment 'g' as select x from a
--> r: x=a.x

-- # by name
insert into w by name select x n, y m from a
--> w: m=a.y; n=a.x

-- # replace where
insert into w replace where m > 1 select * from c
--> w: m=c.k; n=c.z

-- # partition before a list
insert overwrite t partition (n = 1) (m, id) select * from c
--> t: m=c.k; id=c.z

-- # declared partition columns come last
create table r (e int) partitioned by (f int); insert into r partition (f) select * from c
--> r: e=c.k; f=c.z

-- # merge star ignores other columns
merge into w using (select x m, y n, id from a) e on e.id = w.m when matched then update set *
--> w: m=a.x; n=a.y

-- # merge star from an unknown table
merge with schema evolution into w using u on u.m = w.m when not matched then insert *
--> w: m=u.m; n=u.n

-- # merge star except
merge into w using u on u.m = w.m when matched then update set * except (m)
--> w: n=u.n

-- # merge by source
merge into t using a on t.id = a.id when not matched by source then update set m = id
--> t: a

-- # lateral views
create table r as select f, h, v from j lateral view outer explode(arr) e as f lateral view posexplode(doc) g as h, v
--> r: f=j.arr; h=j.doc; v=j.doc

-- # explode in the select list
create table r as select explode(doc) as (e, f), id from j
--> r: e=j.doc; f=j.doc; id=j.id

-- # explode with no alias
create table r as select explode(arr) from j
--> r: col=j.arr

-- # json tuple
create table r as select f from j lateral view json_tuple(doc, 'f', 'g') e as f, g
--> r: f=j.doc

-- # stack
create table r as select stack(2, 'x', x, 'y', y) as (e, f) from a
--> r: f=a.x a.y

-- # lambdas
create table r as select transform(arr, e -> e.f + id) g, aggregate(doc, 0, (h, i) -> h + i) l from j
--> r: g=j.arr j.id; l=j.doc

-- # colon paths
create table r as select doc:e.f::int g from j
--> r: g=j.doc

-- # semi and anti joins
create table r as select * from c left semi join a on k = x left anti join b on k = p
--> r: k=c.k; z=c.z; a b

-- # pivot
create table r as select * from a pivot (sum(x) for y in ('e' as e, 'f'))
--> r: id=a.id; e=a.x ~a.y; f=a.x ~a.y

-- # temp view
create or replace temp view e (f) as select x from a; cache table g as select f from e; insert into w (m) select f from g
--> w: m=a.x

-- # global temp view
create global temporary view e as select x from a; insert into w (m) select x from global_temp.e
--> w: m=a.x

-- # use catalog
use catalog e; use f; create table r as select g from u
--> e.f.r: g=e.f.u.g

-- # deep clone of a version
create table if not exists r deep clone c version as of 3
--> r: k=c.k; z=c.z

-- # files by format
create table r as select e from parquet.`s3://f/g`
--> r: e=s3://f/g.e

-- # write to a path
insert into delta.`s3://f/g` select x from a
--> s3://f/g: x=a.x

-- # read files
create or refresh streaming table r as select e from stream read_files('s3://f/g', format => 'csv')
--> r: e=s3://f/g.e

-- # stream of a table
create streaming table r as select x from stream(s.a)
--> r: x=a.x

-- # change feed
create table r as select x from table_changes('a', 2)
--> r: x=a.x

-- # copy into
copy into t from (select e from 's3://f/g') fileformat = csv
--> t: s3://f/g

-- # directory
insert overwrite directory 's3://f/g' using parquet select x from a
--> s3://f/g: x=a.x

-- # temp view over files
create temporary view e using csv options (path 's3://f/g'); insert into w (m) select h from e
--> w: m=s3://f/g.h

-- # identifier
insert into identifier('w') select * from identifier('s.' || 'c')
--> w: m=c.k; n=c.z

-- # a widget in a name
insert into w select e, f from ${g}.u
--> gap dynamic_sql w

-- # replace table
replace table r as select x from a distribute by y
--> r: x=a.x

-- # altered view
alter view r as select x from a
--> r: x=a.x

-- # upkeep
optimize a zorder by (x); vacuum a retain 1 hours; set spark.e.f = 1; analyze table a compute statistics; msck repair table a; describe history a
--> nothing

-- # inline
create table r as select f from a lateral view inline(array(struct(x, y))) e as f, g
--> r: f=a.x

-- # unpivot of pairs
create table r as select * from a unpivot include nulls ((e, f) for g in ((x, y) as h))
--> r: id=a.id; e=a.x; f=a.y

-- # star of a struct
create table r as select e.* from (select named_struct('f', x, 'g', y) e from a)
--> r: f=a.x; g=a.y

-- # variables
declare or replace variable e int; set var e = (select max(x) from a); insert into w select e, f from u
--> w: m=a.x; n=u.f

-- # python function
create function e(f int) returns int language python as $$ return f $$
--> nothing

-- # procedure
create procedure e(in f int) language sql sql security invoker as begin insert into w select x, f from a; end
--> w: m=a.x

-- # CTE before a merge
with e as (select k m, z n from c) merge into w using e on e.m = w.m when not matched then insert *
--> w: m=c.k; n=c.z

-- # view with schema options
create view r (e comment 'f') with schema evolution as select x from a
--> r: e=a.x

-- # scheduled materialized view
create materialized view r schedule cron '0 0 * * * ?' as select x from a
--> r: x=a.x

-- # lateral explode in from
create table r as select e.col from j, lateral explode(arr) e
--> r: col=j.arr

-- # a user's table function in the select list
insert into w select e(x) as (f, g) from a
--> w: a
--> gap unsupported_sql w

-- # a catalog's own procedure
call d.system.rewrite_data_files('s.w')
--> nothing
-- # a pipeline that reads a view before it defines it
create or refresh materialized view r as select live.e.f from live.e, live.c;
create streaming live view e as select x f from stream(LIVE.a) watermark y delay of interval 1 hour
--> r: f=a.x; c
-- # live is a schema outside a pipeline, and an alias anywhere
insert into w (m) select e from live.u; create live table r as select id, live.x from live.a live
--> w: m=live.u.e
--> r: id=a.id; x=a.x
-- # changes into a table of type 2
create or refresh streaming table r;
apply changes into live.r from stream(live.a) keys (id) apply as delete when y = 'D' sequence by x columns (id) stored as scd type 2
--> r: id=a.id; __start_at=a.x; __end_at=a.x
-- # a flow of changes from a query
create flow e as auto cdc into t from stream (select id, p m, q from b) keys (id) ignore null updates sequence by struct(q, id) columns * except (q)
--> t: id=b.id; m=b.p
-- # a table with a flow of its own
create or refresh streaming table r (e int, f int) flow insert by name select x f, y e from stream a
--> r: f=a.x; e=a.y
-- # a pipeline's declared columns go by name
create or refresh materialized view r (k bigint generated always as identity, y int, constraint e expect (y > 0) on violation drop row) as select y from a
--> r: y=a.y
-- # the cells of a notebook
-- Databricks notebook source
-- MAGIC %md insert into t select * from b
-- COMMAND ----------
-- DBTITLE 1,Don't stop
create table r as select x from a
-- COMMAND ----------
-- MAGIC %sql
-- MAGIC insert into w (m) select k from c
-- COMMAND ----------
-- MAGIC %python
-- MAGIC spark.table("b").write.saveAsTable("t")
--> r: x=a.x
--> w: m=c.k
--> gap unsupported_language -
-- # rows that replace others
insert into w by name replace using (m) select x m from a; insert into t replace where id in (select k from c) select * from b
--> w: m=a.x
--> t: id=b.id; m=b.p; n=b.q; c
-- # a directory after a CTE, with its path among its options
with e as (select x from a) insert overwrite directory using csv options ('sep' '\t', path 's3://f/g') select x from e
--> s3://f/g: x=a.x
-- # a view of another database
create temporary view e using jdbc options (url 'jdbc:mysql://f:3306/shop', dbtable 'g'); create table r as select h from e
--> r: h=shop.g.h
-- # statements with no semicolon between them
drop table if exists r
create table r (e int)
insert into r select x from a
create view q as select k from c
--> r: e=a.x
--> q: k=c.k
-- # a name that is built from parts
insert overwrite identifier('s' || '.' || 'w') select x, y from a; insert into identifier(:e || '.t') (m) select k from c
--> w: m=a.x; n=a.y
--> gap dynamic_sql -
-- # a metric view
create view r with metrics language yaml as $$
source: a
joins:
  - source: "d.s.b"
$$
--> r: a; b
--> gap unknown_schema r
-- # a path as a target, and a table as a query
copy into delta.`s3://e/F` from 's3://e/g'; create table r as table c
--> s3://e/f: s3://e/g
--> r: k=c.k; z=c.z
-- # an expectation that uses the query's alias
create materialized view r (constraint e expect (f.x > 0) on violation drop row) as select f.x from a f
--> r: x=a.x
-- # a topic
insert into w (m) select value from stream read_kafka(bootstrapServers => 'k:9092', subscribe => 'clicks', `e.f` => 'g')
--> w: m=clicks.value

-- # a session variable under its full name
declare variable rate = 1; create table r as select e * session.rate as e, system.session.rate as f from u
--> r: e=u.e

-- # a notebook that runs another
-- Databricks notebook source
-- MAGIC %run ./setup

-- COMMAND ----------

INSERT INTO w (m) SELECT x FROM a
--> w: m=a.x
--> gap dynamic_sql -

-- # a streaming table from a temporary streaming view, defined first
CREATE OR REFRESH STREAMING LIVE TABLE e (CONSTRAINT ok EXPECT (f > 0) ON VIOLATION FAIL UPDATE) TBLPROPERTIES ("quality" = "silver") AS SELECT f FROM STREAM(live.g);
CREATE TEMPORARY STREAMING LIVE VIEW g AS SELECT x AS f FROM STREAM d.s.a;
--> e: f=a.x

-- # a Python cell that runs SQL from a variable
-- Databricks notebook source
-- MAGIC %python
-- MAGIC spark.sql(open("load.sql").read())
--> gap unsupported_language -

-- # a compound statement whose variable ends with it
BEGIN DECLARE e INT DEFAULT 0; SET e = (SELECT MAX(z) FROM c); INSERT INTO w (m) VALUES (e); END;
CREATE TABLE r AS SELECT e FROM u;
--> w: m=c.z
--> r: e=u.e

-- # a deep clone at a version
CREATE OR REPLACE TABLE e DEEP CLONE w VERSION AS OF 3;
--> e: m=w.m; n=w.n

-- # a table over files of a format
CREATE TABLE e (f INT) USING CSV OPTIONS (header 'true', path 's3://k/e'); INSERT INTO w (m) SELECT f FROM e;
--> w: m=e.f

-- # a merge with EXCEPT after the star
MERGE INTO t USING (SELECT id, x AS m, y AS n FROM a) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * EXCEPT (id, n);
--> t: m=a.x

-- # a merge into a table that a parameter names
MERGE INTO IDENTIFIER(:target) AS e USING a ON e.id = a.id WHEN MATCHED THEN UPDATE SET m = a.x
--> gap dynamic_sql -

-- # a merge from the change feed
MERGE INTO t USING (SELECT id, x FROM table_changes('a', 2) WHERE _change_type != 'update_preimage') s ON t.id = s.id WHEN MATCHED THEN UPDATE SET m = s.x;
--> t: m=a.x

-- # higher-order functions
CREATE TABLE r AS SELECT aggregate(filter(arr, e -> e.k > id), 0, (s, e) -> s + e.v) AS f FROM j;
--> r: f=j.arr j.id

-- # a user's function with an ordinary name
CREATE TABLE r AS SELECT mask_email(x) AS e FROM a;
--> r: e=a.x
--> gap unknown_routine r

-- # functions that are built in
CREATE TABLE r AS SELECT xxhash64(x) AS e, try_to_timestamp(y) AS f, monotonically_increasing_id() AS g, map_from_entries(y) AS h FROM a;
--> r: e=a.x; f=a.y; h=a.y

-- # a table over files that is not called external
CREATE TABLE e USING PARQUET LOCATION 's3://k/e'; CREATE TABLE r AS SELECT f FROM e;
--> r: f=e.f

-- # a schema that Python's format fills in
INSERT INTO {schema}.w SELECT x, y FROM a;
--> gap dynamic_sql -

-- # a view over a view that is replaced
CREATE TEMP VIEW e AS SELECT x FROM a; CREATE TEMP VIEW f AS SELECT x FROM e; CREATE OR REPLACE TEMP VIEW e AS SELECT p AS x FROM b; CREATE TABLE r AS SELECT x FROM f;
--> r: x=b.p

-- # a table of another system
CREATE TABLE e USING snowflake OPTIONS (dbtable 'orders'); CREATE TABLE g (f INT) USING delta
--> gap unsupported_sql e

-- # a table synced from hive
SYNC TABLE main.sales.u FROM hive_metastore.sales.a;
--> gap unsupported_sql -

-- # a built-in procedure copies a table
CALL system.rewrite_data_files('s.a'); CALL system.snapshot('s.a', 's.e')
--> gap dynamic_sql -

-- # three layers of a pipeline with expectations
CREATE OR REFRESH STREAMING LIVE TABLE br COMMENT "raw" TBLPROPERTIES ("quality" = "bronze") AS SELECT id, x FROM STREAM(a);
CREATE OR REFRESH STREAMING LIVE TABLE si (CONSTRAINT ok EXPECT (id IS NOT NULL) ON VIOLATION FAIL UPDATE) AS SELECT s.id, b.p FROM STREAM(LIVE.br) s LEFT JOIN b USING (id);
CREATE LIVE TABLE go AS SELECT sum(p) AS f FROM LIVE.si;
--> br: id=a.id; x=a.x
--> si: id=br.id; p=b.p
--> go: f=si.p

-- # changes are applied with deletes and history
CREATE OR REFRESH STREAMING TABLE e;
APPLY CHANGES INTO LIVE.e FROM STREAM(a) KEYS (id) APPLY AS DELETE WHEN y = 'D' SEQUENCE BY y COLUMNS * EXCEPT (y) STORED AS SCD TYPE 2 TRACK HISTORY ON x;
--> e: id=a.id; x=a.x; __start_at=a.y; __end_at=a.y

-- # a named flow of changes from a temporary view
CREATE TEMPORARY STREAMING LIVE VIEW v1 AS SELECT id, p AS f, q FROM STREAM b;
CREATE OR REFRESH STREAMING TABLE e;
CREATE FLOW fl AS AUTO CDC INTO e FROM STREAM(v1) KEYS (id) IGNORE NULL UPDATES SEQUENCE BY STRUCT(q, id) COLUMNS (id, f);
--> e: id=b.id; f=b.p

-- # two flows append to one table
CREATE OR REFRESH STREAMING TABLE e (f INT) CLUSTER BY AUTO;
CREATE FLOW f1 AS INSERT INTO e BY NAME SELECT x AS f FROM STREAM(a);
CREATE FLOW f2 AS INSERT INTO e BY NAME SELECT p AS f FROM STREAM(b);
--> e: f=a.x b.p

-- # a scheduled materialized view calls a function
CREATE FUNCTION hi(v INT) RETURNS INT COMMENT 'top' READS SQL DATA RETURN SELECT max(z) + v FROM c;
CREATE MATERIALIZED VIEW e SCHEDULE CRON '0 0 * * * ?' AT TIME ZONE 'UTC' AS SELECT hi(x) AS f FROM a;
--> e: f=a.x c.z

-- # a notebook with a variable as a name
-- Databricks notebook source
-- MAGIC %md Load the day's rows

-- COMMAND ----------

DECLARE OR REPLACE VARIABLE src STRING DEFAULT 'o.a'

-- COMMAND ----------

INSERT INTO w (m) SELECT r FROM IDENTIFIER(src)

-- COMMAND ----------

OPTIMIZE w ZORDER BY (m)
--> w: m=o.a.r
