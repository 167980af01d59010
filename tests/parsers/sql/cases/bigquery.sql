-- # options before the query
create or replace table `d.s.r` partition by date(e) cluster by e options (description = 'as') as select x e from `d`.s.a
--> r: e=a.x

-- # dashes without quotes
create table my-p1.s.r as select e from my-p1.s.u
--> my-p1.s.r: e=my-p1.s.u.e

-- # view columns with options
create view s.r (e options (description = 'f')) as select x from s.a
--> r: e=a.x

-- # nested column types
create table s.r (e struct<f int64, g array<string>>, h int64); insert s.r select k, z from s.c
--> r: e=c.k; h=c.z

-- # insert row
merge s.t using s.a on false when not matched then insert row when not matched by source then delete
--> t: id=a.id; m=a.x; n=a.y

-- # insert values without columns
merge s.w using s.c on false when not matched then insert values (z, k)
--> w: m=c.z; n=c.k

-- # update of a member
update s.t e set e.m.f = x from s.a where true
--> t: m=a.x

-- # delete without from
delete s.t where id in (select id from s.a)
--> t: a

-- # members of a column
create table s.r as select doc.e.f, j.doc.g, arr[offset(0)].h from s.j
--> r: f=j.doc; g=j.doc; h=j.arr

-- # members of a built struct
create table s.r as select e.f, e.* except (f) from (select struct(x as f, y) e from s.a)
--> r: f=a.x; y=a.y

-- # star of a column's members
create table s.r as select id, doc.* from s.j
--> r: id=j.id
--> gap unknown_schema r

-- # latest row by array_agg
create table s.r as select e.* from (select array_agg(f order by z desc limit 1)[offset(0)] e from s.c f group by k)
--> r: k=c.k ~c.z; z=c.z

-- # select as value
create table s.r as select as value any_value(e) from s.c e group by k
--> r: k=c.k; z=c.z

-- # array of structs
create table s.r as select array(select as struct p, q from s.b where b.id = a.id) e from s.a
--> r: e=b.p b.q; a

-- # unnest of built structs
create table s.r as select f, e.g from s.a, unnest([struct(x as f, 1 as g), struct(y, id)]) e
--> r: f=a.x a.y; g=a.id

-- # unnest with offset
create table s.r as select e.f, g from s.j left join unnest(arr) e with offset g
--> r: f=j.arr; g=j.arr

-- # unqualified member
create table s.r as select id, (select f from unnest(arr) where g = 1) e from s.j
--> r: id=j.id; e=j.arr

-- # unnest beside an unknown table
create table s.r as select e, f from s.u, unnest(g) f
--> r: e=u.e; f=u.g

-- # nested paths
create table s.r as select g.h from s.j e, e.arr f, f.i g
--> r: h=j.arr

-- # in unnest
create table s.r as select id in unnest(arr) e from s.j
--> r: e=j.id j.arr

-- # whole row as JSON
create table s.r as select to_json_string(e) f from s.c e
--> r: f=c.k c.z

-- # date parts
create table s.r as select date_trunc(e, week(monday)) f, date_diff(e, g, day) h, extract(isoweek from e) i, last_day(e, month) l, timestamp_trunc(e, hour) o from s.u
--> r: f=u.e; h=u.e u.g; i=u.e; l=u.e; o=u.e

-- # qualified functions
create table s.r as select safe.parse_date('%F', e) f, s.mine(g) h, net.host(i) l, `d.s.other`(e) o from s.u
--> r: f=u.e; h=u.g; l=u.i; o=u.e
--> gap unknown_routine r

-- # wildcard table
create table s.r as select e, _table_suffix f from `d.s.u_*`
--> r: e=u_*.e

-- # corresponding
create table s.r as select x, y from s.a full outer union all by name select p y, q e from s.b
--> r: x=a.x; y=a.y b.p; e=b.q

-- # pivot of two aggregates
create table s.r as select * from s.a pivot (sum(x) e, max(id) f for y in ('g'))
--> r: e_g=a.x ~a.y; f_g=a.id ~a.y

-- # unpivot of pairs
create table s.r as select e, f from s.u unpivot ((e, f) for g in ((h, i) as 'l', (o, v) as 'w'))
--> r: e=u.h u.o; f=u.i u.v

-- # pipe syntax
create table s.r as from s.a |> where y > 0 |> aggregate sum(x) as e group by id
--> r: e=a.x; id=a.id

-- # snapshot and copy
create snapshot table s.r clone s.c for system_time as of current_timestamp(); create table s.e copy s.w
--> r: k=c.k; z=c.z
--> e: m=w.m; n=w.n

-- # export
export data options (uri = 'gs://e/f', format = 'CSV') as select x from s.a
--> gs://e/f: x=a.x

-- # load
load data overwrite s.t from files (format = 'CSV', uris = ['gs://e/f', 'gs://e/g'])
--> t: gs://e/f gs://e/g

-- # external table
create external table s.r options (format = 'CSV', uris = ['gs://e/f'])
--> r: gs://e/f

-- # session temp table
begin transaction; create temp table e as select x from s.a; insert s.w (m) select x from _SESSION.e; commit transaction
--> w: m=a.x

-- # variable from a query
declare e, f int64 default 0; set (e, f) = (select as struct max(x), min(y) from s.a); insert s.w values (f, e)
--> w: m=a.y; n=a.x

-- # for loop
for e in (select x, y from s.a) do insert s.w values (e.x, e.y); end for
--> w: m=a.x; n=a.y

-- # labels and loops
l: loop repeat insert s.w (m) select x from s.a; until true end repeat; while true do leave l; end while; end loop l; insert s.w (n) select p from s.b
--> w: m=a.x; n=b.p

-- # temp function
create temp function e(f int64) as (f + 1); create temp function g(h string) returns string language js as "return h;"; insert s.w select e(x), g(y) from s.a
--> w: m=a.x; n=a.y

-- # format with a hole
execute immediate format('insert s.w select * from s.%s', @e)
--> gap dynamic_sql w

-- # prediction
create table s.r as select * from ml.predict(model s.e, table s.a)
--> r: a
--> gap unsupported_sql r

-- # procedure with options
create procedure s.e(in f int64, out g int64) options (strict_mode = false) begin insert s.w select h, f from s.u; exception when error then raise; end
--> w: m=u.h

-- # an alias of a table that is not there
create table s.r as select a.x, e.f from s.a
--> r: x=a.x
--> gap unresolved_name r

-- # trailing comma and comments
create table s.r as # e
select x, /* ; */ y, from s.a
--> r: x=a.x; y=a.y

-- # a table named like its dataset
create table s.r as select s.e, p from s.s join s.b on s.id = b.id
--> r: e=s.e; p=b.p

-- # information schema
select * from `region-us`.INFORMATION_SCHEMA.JOBS; select * from s.INFORMATION_SCHEMA.TABLES
--> nothing

-- # default dataset
set @@dataset_id = 'o'; create table e as select r from a
--> o.e: r=o.a.r

-- # repeat
repeat insert s.w select * from s.c; until true end repeat
--> w: m=c.k; n=c.z

-- # a column by its table's whole name
create table s.r as select `d.s.a`.x, s.a.y from `d.s.a`
--> r: x=a.x; y=a.y

-- # an outer column inside unnest
create table s.r as select (select sum(f) + id from unnest(arr)) e from s.j
--> r: e=j.arr j.id

-- # a member or an outer column
create table s.r as select (select f from unnest(u.g) h) e from s.u
--> r: u
--> gap ambiguous_column r

-- # union of nested structs
create table s.r as select e.f from (select struct(x as f, y as g) e from s.a union all select struct(p, q) from s.b)
--> r: f=a.x b.p

-- # insert of a bracketed CTE
insert into s.w (m, n) (with e as (select * from s.c) select * from e)
--> w: m=c.k; n=c.z

-- # materialized view
create materialized view if not exists s.r partition by e options (enable_refresh = true) as (select x e from s.a)
--> r: e=a.x

-- # spark procedure
create procedure s.e() with connection `f.g.h` options (engine = 'SPARK') language python as r"""x = 1"""
--> gap unsupported_language -

-- # deep members
create table s.r as select `d.s.j`.doc.e, j.arr.f.g.h.i from `d.s.j`
--> r: e=j.doc; i=j.arr

-- # a built-in procedure
call bq.refresh_materialized_view('d.s.w')
--> nothing

-- # a user's table function is handed no table, whatever its name
insert w (m) select e from s.changes('2026')
--> gap unknown_routine w
-- # a with expression
create table s.r as select with(e as x + 1, f as e * 2, f) g from s.a
--> r: g=a.x
-- # a model is filled from a table
create model s.e options (model_type = 'kmeans') as select x from s.a
--> gap unsupported_sql -

-- # a function with a subquery, and a table function
create function s.e(f int64) as ((select max(z) + f from s.c));
create table function s.g(h int64) as select p, h i from s.b;
insert s.w select `d.s.e`(p), i from s.g(1)
--> w: m=b.p c.z

-- # an OUT parameter
create procedure s.e(out f int64) begin set f = (select max(z) from s.c); end;
declare g int64; call s.e(g); insert s.w (m) values (g)
--> w: m=c.z
-- # pipe operators that change columns
create table s.r as from s.a |> set x = x + y |> drop y |> rename id as e
--> r: x=a.x a.y; e=a.id
-- # a bare name may be a member of an element whose alias is never used
create table s.r as select price from s.u, unnest(items) as item
--> r: u
--> gap ambiguous_column r

-- # a table that is passed to a function
create table function s.e(f table<x int64>) returns table<g int64> as (select x from f); insert s.w (m) select g from s.e(table s.a)
--> w: m=a.x

-- # a variable ends with its block
BEGIN DECLARE e INT64 DEFAULT (SELECT MAX(z) FROM c); END;
CREATE TABLE r AS SELECT e FROM u;
--> r: e=u.e

-- # a FOR loop's variable ends with it
FOR e IN (SELECT z FROM c) DO INSERT w (m) VALUES (e.z); END FOR;
CREATE TABLE r AS SELECT e FROM u;
--> w: m=c.z
--> r: e=u.e

-- # a tuple of variables from a struct
DECLARE e, f INT64; SET (e, f) = (SELECT AS STRUCT MIN(x), MAX(y) FROM a); INSERT w VALUES (e, f);
--> w: m=a.x; n=a.y

-- # dynamic SQL with FORMAT and named parameters
DECLARE src STRING DEFAULT 'd.s.b'; EXECUTE IMMEDIATE FORMAT("""INSERT w (m) SELECT p FROM `%s` WHERE q > @lo""", src) USING 1 AS lo;
--> w: m=b.p

-- # an OUT parameter in a block with a handler
CREATE PROCEDURE s.top(OUT e INT64) BEGIN SET e = (SELECT MAX(p) FROM s.b); END;
BEGIN DECLARE f INT64; CALL s.top(f); INSERT w (m) VALUES (f); EXCEPTION WHEN ERROR THEN RAISE; END;
--> w: m=b.p

-- # a table function with an argument
CREATE TABLE FUNCTION s.f(lo INT64) AS SELECT x + lo AS e FROM s.a; CREATE TABLE r AS SELECT e FROM s.f((SELECT MAX(z) FROM c));
--> r: e=a.x c.z

-- # parameters of an event
CREATE TABLE r AS SELECT id, (SELECT value.string_value FROM UNNEST(arr) WHERE key = 'page') AS e FROM j;
--> r: id=j.id; e=j.arr

-- # the latest row of each key
CREATE TABLE r AS SELECT e.* FROM (SELECT ARRAY_AGG(a ORDER BY y DESC LIMIT 1)[OFFSET(0)] AS e FROM a GROUP BY id);
--> r: id=a.id ~a.y; x=a.x ~a.y; y=a.y

-- # a member or a column beside an unnested struct
CREATE TABLE r AS SELECT line.sku, price FROM u CROSS JOIN UNNEST(u.lines) AS line;
--> r: sku=u.lines
--> gap ambiguous_column r

-- # a column beside unnested tags
CREATE TABLE r AS SELECT k, tag FROM u, UNNEST(tags) AS tag;
--> r: k=u.k; tag=u.tags

-- # a merge that replaces partitions
DECLARE days ARRAY<DATE>; CREATE TEMP TABLE e AS SELECT id, x AS m, y AS n FROM a; SET (days) = (SELECT AS STRUCT ARRAY_AGG(DISTINCT n) FROM e);
MERGE t USING e ON FALSE WHEN NOT MATCHED BY SOURCE AND t.n IN UNNEST(days) THEN DELETE WHEN NOT MATCHED THEN INSERT ROW;
--> t: id=a.id; m=a.x; n=a.y

-- # a loop over rows
FOR e IN (SELECT p, q FROM b) DO IF e.q > 0 THEN INSERT w (m) VALUES (e.p); END IF; END FOR;
--> w: m=b.p

-- # a snapshot and its restore
CREATE SNAPSHOT TABLE e CLONE w FOR SYSTEM_TIME AS OF TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 HOUR); CREATE TABLE r CLONE e;
--> e: m=w.m; n=w.n
--> r: m=e.m; n=e.n

-- # a pipe query that aggregates
CREATE TABLE r AS FROM a |> WHERE y > 0 |> EXTEND x * 2 AS e |> AGGREGATE SUM(e) AS f GROUP BY id;
--> r: f=a.x; id=a.id

-- # a federated query
INSERT w (m) SELECT e FROM EXTERNAL_QUERY('us.crm', 'SELECT e FROM people');
--> gap unsupported_sql w

-- # a variable that has the name of a column
DECLARE x INT64 DEFAULT 3; INSERT w (m) SELECT x FROM a;
--> w: m=a.x

-- # a function of another project
INSERT s.w (m) SELECT ARRAY_AGG(util.fn.job_url(x || ':' || y) IGNORE NULLS) FROM s.a
--> w: m=a.x a.y
--> gap unknown_routine w

-- # built-in functions with a prefix, before IGNORE NULLS
INSERT s.w SELECT ARRAY_AGG(SAFE.PARSE_DATE('%F', x) IGNORE NULLS), ARRAY_AGG(NET.HOST(y) IGNORE NULLS) FROM s.a
--> w: m=a.x; n=a.y

-- # two variables are set from one struct
DECLARE lo, hi INT64;
SET (lo, hi) = (SELECT AS STRUCT MIN(k), MAX(z) FROM s.c);
INSERT s.w (m, n) SELECT x - lo, hi FROM s.a;
--> w: m=a.x c.k; n=c.z

-- # an array variable filters a merge
DECLARE ids ARRAY<INT64> DEFAULT (SELECT ARRAY_AGG(DISTINCT k) FROM s.c);
BEGIN TRANSACTION;
MERGE s.t USING (SELECT * FROM s.a WHERE id IN UNNEST(ids)) n ON FALSE WHEN NOT MATCHED THEN INSERT ROW;
COMMIT TRANSACTION;
--> t: id=a.id; m=a.x; n=a.y; c

-- # a loop in a block with a handler
BEGIN
  FOR r IN (SELECT p, q FROM `d.s.b`) DO INSERT INTO `d.s.w` (m) VALUES (r.q); END FOR;
EXCEPTION WHEN ERROR THEN RAISE USING MESSAGE = @@error.message;
END;
--> w: m=b.q

-- # format builds a statement from a variable
DECLARE ds STRING DEFAULT 'o';
EXECUTE IMMEDIATE FORMAT("""CREATE OR REPLACE TABLE s.e AS SELECT r FROM `d.%s.a`""", ds);
--> e: r=o.a.r

-- # a temp function reads a table
CREATE TEMP FUNCTION scaled(v ANY TYPE) AS (v / (SELECT SUM(z) FROM s.c));
CREATE TABLE s.e PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 9, 1)) OPTIONS (description = 'x') AS SELECT id, scaled(x) f FROM s.a;
--> e: id=a.id; f=a.x c.z

-- # a procedure with an OUT parameter
CREATE OR REPLACE PROCEDURE s.hi(OUT v INT64) BEGIN SET v = (SELECT MAX(z) FROM s.c); END;
BEGIN DECLARE h INT64; CALL s.hi(h); UPDATE s.w SET m = h WHERE TRUE; END;
--> w: m=c.z

-- # members of a struct that a CTE built
CREATE VIEW s.e AS WITH n AS (SELECT STRUCT(x AS f, STRUCT(y AS h) AS g) AS s FROM s.a)
SELECT s.g.h, (SELECT value.int_value FROM UNNEST(j.arr) WHERE key = 'k') AS v FROM n, s.j;
--> e: h=a.y; v=j.arr
