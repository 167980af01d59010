-- # view with commented columns and options
create or replace secure view r (e comment 'as select', f) copy grants comment = 'x' as select x, y from a
--> r: e=a.x; f=a.y

-- # typed column list
create transient table r (e number(10,2), f text) cluster by (e) as select x, y from a
--> r: e=a.x; f=a.y

-- # dynamic table with a column list
create dynamic table r (e) target_lag = downstream warehouse = wh refresh_mode = auto as select x from a
--> r: e=a.x

-- # insert first with else
insert first when x > 1 then into w values (x, y) else into t (m) values (id) select * from a
--> w: m=a.x; n=a.y
--> t: m=a.id

-- # insert all without values
insert all into t into w (n, m) values (x, default) select * from a
--> t: id=a.id; m=a.x; n=a.y
--> w: n=a.x

-- # insert overwrite with a CTE
insert overwrite into w with e as (select x, y from a) select y, x from e
--> w: m=a.y; n=a.x

-- # merge all by name
merge into w using (select x n, y m from a) e on e.m = w.m when matched then update all by name when not matched then insert all by name
--> w: m=a.y; n=a.x

-- # merge insert without columns
merge into t using a on t.id = a.id when not matched then insert values (id, y, x)
--> t: id=a.id; m=a.y; n=a.x

-- # merge that only deletes
merge into t using a on t.id = a.id when matched and a.x = 1 then delete
--> t: a

-- # update from two tables
update t set t.m = p + z from b, c where t.id = b.id and k = q
--> t: m=b.p c.z

-- # delete using a subquery
delete from t using (select id from a) e, b where t.id = e.id
--> t: a b

-- # star ilike
create table r as select * ilike '%d' from a
--> r: id=a.id

-- # star rename that trades names
create table r as select * exclude id rename (x as y, y as x) from a
--> r: y=a.x; x=a.y

-- # rename on an unknown star
create table r as select * rename e as f from u
--> r: f=u.e
--> gap unknown_schema r

-- # named columns through an unknown star
create table r as with e as (select * from u) select f, g + 1 as h from e
--> r: f=u.f; h=u.g

-- # object of all columns
create table r as select object_construct(*) e, hash(*) f from c
--> r: e=c.k c.z; f=c.k c.z

-- # object literal
create table r as select {'k': x} e, [y, 1] f from a
--> r: e=a.x; f=a.y

-- # positional columns
create table r as select $2 e, a.$3 f from a
--> r: e=a.x; f=a.y

-- # values with default names
insert into w select column1, x from a, (values (1), (2))
--> w: n=a.x

-- # flatten in table()
create table r as select value e, f.index i from j, table(flatten(arr)) f
--> r: e=j.arr; i=j.arr

-- # flatten of flatten
create table r as select g.value:k e from j, lateral flatten(doc) f, lateral flatten(input => f.value:l, outer => true) g
--> r: e=j.doc

-- # flatten beside an unknown table
create table r as select e, value f from u, lateral flatten(input => g)
--> r: e=u.e; f=u.g

-- # split to table
create table r as select e.value f from a, lateral split_to_table(x, ',') e
--> r: f=a.x

-- # generator
create table r as select seq4() e from table(generator(rowcount => 9))
--> nothing

-- # a table function of unknown body
create table r as select x, f.e from a, table(mine(y)) f
--> r: x=a.x
--> gap unsupported_sql r

-- # result scan
create table r as select * from table(result_scan(last_query_id()))
--> gap dynamic_sql r

-- # iff and decode
create table r as select iff(x > 0, y, 0) e, decode(id, 1, x, y) f from a
--> r: e=~a.x a.y; f=~a.id a.x a.y

-- # date parts are no columns
create table r as select dateadd(day, 1, e) f, datediff(month, e, g) h, date_trunc(week, e) i, date_part(year, e) l, last_day(e, month) o, timestampadd(hour, 1, e) v from u
--> r: f=u.e; h=u.e u.g; i=u.e; l=u.e; o=u.e; v=u.e

-- # listagg within group
create table r as select listagg(x, ',') within group (order by y) e, percentile_cont(0.5) within group (order by id) f from a
--> r: e=a.x ~a.y; f=a.id

-- # lambda
create table r as select filter(arr, e -> e:k > id) f from j
--> r: f=j.arr j.id

-- # chained lateral aliases
create table r as select x + 1 e, e * y f, f g from a
--> r: e=a.x; f=a.x a.y; g=a.x a.y

-- # an alias that an unknown table may hide
create table r as select e + 1 f, f * 2 g from u
--> r: f=u.e
--> gap ambiguous_column r

-- # an alias of its own column
create table r as select trim(e) e, e || 'x' g from u
--> r: e=u.e; g=u.e

-- # group and qualify by alias on an unknown table
create table r as select e + 1 f, rank() over (order by g) h from u group by f, g qualify h = 1 order by h
--> r: f=u.e; h=~u.g

-- # one known and one unknown table
create table r as select x, e from a join u on a.id = u.id
--> r: x=a.x; e=u.e

-- # a column shown by the join
create table r as select e from u join v on u.e = v.f
--> r: e=u.e; v

-- # connect by
create table r as select id, level l, sys_connect_by_path(x, '/') e from a start with y is null connect by y = prior id
--> r: id=a.id; e=a.x

-- # recursion without the keyword
create table r as with e (f, g) as (select x, y from a union all select g, f from e) select f from e
--> r: f=a.x a.y

-- # asof join
create table r as select p from a asof join b match_condition (x >= q) on a.id = b.id
--> r: p=b.p; a

-- # time travel and sample
create table r as select x from a at (offset => -60) sample (10)
--> r: x=a.x

-- # changes
create table r as select x, metadata$action e from a changes (information => default) at (offset => -1)
--> r: x=a.x

-- # match recognize
create table r as select * from a match_recognize (partition by id order by y measures last(up.x) as e, count(*) as f pattern (up+) define up as x > lag(x))
--> r: id=a.id; e=a.x

-- # pivot with aliases
create table r as select * from a pivot (sum(x) for y in ('e' as e, 'f' as f))
--> r: id=a.id; e=a.x ~a.y; f=a.x ~a.y

-- # pivot on any value
create table r as select * from a pivot (sum(x) for y in (any order by y))
--> r: id=a.id
--> gap dynamic_sql r

-- # unpivot
create table r as select * from a unpivot (e for f in (x, y))
--> r: id=a.id; e=a.x a.y

-- # unpivot of an unknown table by name
create table r as select g, e from u unpivot (e for f in (h, i))
--> r: g=u.g; e=u.h u.i

-- # minus
create table r as select x from a minus select p from b
--> r: x=a.x; b

-- # union of unknown stars
create table r as with e as (select * from u union all select * from v) select f from e
--> r: f=u.f; v
--> gap unknown_schema r

-- # identifier of a set variable
set src = 'o.a'; create table e as select r from identifier($src)
--> e: r=o.a.r

-- # identifier of a column
insert into identifier('w') select identifier('x'), y from a
--> w: m=a.x; n=a.y

-- # use database goes to public
use database e; create table r as select f from u
--> e.public.r: f=e.public.u.f

-- # use role and warehouse change nothing
use role e; use warehouse f; use schema d.o; create table e as select * from a
--> o.e: id=o.a.id; r=o.a.r

-- # double dot
create table r as select f from e..u
--> r: f=e.public.u.f

-- # a view looks in its own schema first
create view o.e as select a.*, p from a, b
--> o.e: id=o.a.id; r=o.a.r; p=b.p

-- # a temp table hides a lasting one
create temp table a as select p x from b; insert into w (m) select x from s.a; drop table a; insert into w (n) select x from a
--> w: m=b.p; n=a.x

-- # a redefined temp table
create temp table e as select x f from a; insert into w (m) select f from e; create or replace temp table e as select p f from b; insert into w (n) select f from e
--> w: m=a.x; n=b.p

-- # a temp table made from itself
create temp table e as select x f from a; create or replace temp table e as select f + p f from e, b; insert into w (m) select f from e
--> w: m=a.x b.p

-- # a temp view sees later rows
create temp table e (f int); create temp view g as select f from e; insert into e select x from a; insert into w (m) select f from g
--> w: m=a.x

-- # an unknown star in a temp table read by name
create temp table e as select * from u; insert into w select f, g from e
--> w: m=u.f; n=u.g

-- # an unknown star in a temp table read by star
create temp table e as select * from u; create table r as select * from e
--> r: u
--> gap unknown_schema r

-- # swap with no drop
create table e like w; insert into e select x, y from a; alter table e swap with w
--> w: m=a.x; n=a.y

-- # swap of two lasting tables
alter table w swap with c
--> w: k=c.k; z=c.z
--> c: m=w.m; n=w.n

-- # rename of a lasting table
alter table c rename to o.e
--> o.e: k=c.k; z=c.z

-- # clone at a time
create table r clone c before (statement => 'e')
--> r: k=c.k; z=c.z

-- # clone of a schema
create schema e clone s
--> gap unsupported_sql -

-- # stream
create stream e on table c append_only = true; insert into w select k, z from e where metadata$action = 'INSERT'
--> e: k=c.k; z=c.z
--> w: m=e.k; n=e.z

-- # copy from a stage
copy into t from @o.st/day=1/ file_format = (type = csv) pattern = '.*'
--> t: o.st

-- # copy with a transformation
copy into w (m, n) from (select $1:e, metadata$filename from @st/e (file_format => 'f') g)
--> w: st

-- # copy from a URL
copy into t from 's3://e/f/' credentials = (aws_key_id = 'g')
--> t: s3://e/f/

-- # copy to a stage
copy into @st/e from a header = true
--> st: a

-- # copy from the table's own stage
copy into t from @%t
--> nothing

-- # pipe
create pipe e auto_ingest = true as copy into t from @st
--> t: st

-- # stage on a URL
create stage st url = 's3://e/f' storage_integration = g
--> st: s3://e/f

-- # external table
create external table r (e int as (value:c1::int)) with location = @st/e file_format = (type = csv)
--> r: st

-- # task with a block
create task e schedule = '5 minute' as begin insert into w (m) select x from a; insert into w (n) select p from b; end; insert into t (m) select z from c
--> w: m=a.x; n=b.p
--> t: m=c.z

-- # task that calls
create task e after f as call g()
--> gap unknown_routine -

-- # altered task
alter task e modify as insert into w select k, z from c
--> w: m=c.k; n=c.z

-- # procedure in single quotes
create procedure e() returns text language sql as 'begin insert into w select x, ''k'' from a; end'
--> w: m=a.x

-- # procedure with no quotes
create procedure e(f int) returns table (g int) language sql as declare h int default 0; begin if (f > 0) then insert into w (m) select x from a; elseif (f < 0) then insert into w (m) select p from b; else return 1; end if; exception when other then insert into t (m) select z from c; end
--> w: m=a.x b.p
--> t: m=c.z

-- # cursor loop
declare e cursor for select x, y from a; begin for f in e do insert into w values (f.y, f.x); end for; end
--> w: m=a.y; n=a.x

-- # select into variables
begin let e int; select max(x) into :e from a; insert into w (m) values (:e); end
--> w: m=a.x

-- # result set that writes
begin let e resultset := (insert into w select k, z from c); return table(e); end
--> w: m=c.k; n=c.z

-- # SQL in a variable
declare e text; begin e := 'insert into w ' || 'select k, z from c'; execute immediate :e; end
--> w: m=c.k; n=c.z

-- # SQL built from a parameter
create procedure e(f text) returns int as $$ begin execute immediate 'insert into w select * from ' || f; end $$
--> gap dynamic_sql w

-- # dynamic grant
begin execute immediate 'grant select on ' || :e || ' to role f'; end
--> nothing

-- # javascript procedure
create procedure e() returns text language javascript as $$ snowflake.execute({sqlText: "x"}); $$
--> gap unsupported_language -

-- # python procedure with a handler in a stage
create procedure e() returns text language python runtime_version = '3.11' imports = ('@st/e.py') handler = 'e.run'
--> gap unsupported_language -

-- # functions move no data
create function e(f int) returns int language python handler = 'g' as $$ def g(f): return f $$
--> nothing

-- # administration
list @st; alter table a add search optimization; undrop table e; create masking policy f as (g text) returns text -> case when 1 = 1 then g end; comment on table a is 'e'; create file format h type = csv
--> nothing

-- # redacted
<redacted>
--> gap redacted_sql -

-- # cut inside a string
insert into w select x, y from a where x = 'e
--> w: a
--> gap truncated_sql w

-- # cut after a keyword
create table r as select x from a where
--> r: a
--> gap truncated_sql r

-- # cut inside a body
create procedure e() returns int as $$ begin insert into w sel
--> gap truncated_sql -

-- # cut before a table that a column names
create table r as select a.x, e.f from a
--> r: x=a.x
--> gap unresolved_name r

-- # a broken statement spares its neighbours
insert into t select x y z, from; insert into w select k, z from c
--> gap parse_failure t
--> w: m=c.k; n=c.z

-- # a broken temp table carries its gap
create temp table e as select 1 2 3 4 from a x y; insert into w (m) select f from e
--> w: a
--> gap parse_failure w

-- # placeholders
insert into t select ?, :1, x from a where y = :e and id = %(f)s and x = %s
--> t: n=a.x

-- # insert into an unknown table
insert into u select x from a
--> u: a
--> gap unknown_schema u

-- # constants into an unknown table
insert into u values (1, 'e')
--> nothing

-- # columns around an unknown star
insert into t select x, u.*, y from a, u
--> t: id=a.x; n=a.y; u
--> gap unknown_schema t

-- # a list of columns that is out of date
insert into w select * from a
--> w: a
--> gap unknown_schema w

-- # cut inside the select list
insert into w (m, n) select e.x, y
--> gap truncated_sql w

-- # cut inside a joined name
create table r as select x from a left join cust
--> r: a
--> gap truncated_sql r

-- # a template
create table r as select {{ e }} f from u
--> gap dynamic_sql r

-- # cut before the query
create or replace table r as
--> gap truncated_sql r

-- # ordinary words as columns
create table r as select value, level, key, date, comment, offset, format, year from u
--> r: value=u.value; level=u.level; key=u.key; date=u.date; comment=u.comment; offset=u.offset; format=u.format; year=u.year

-- # a CTE named like its table in a union
create table r as with a as (select x from a union all select p from b) select * from a
--> r: x=a.x b.p

-- # task with a condition and a parenthesised body
create or replace task o.e warehouse = f when system$stream_has_data('g') as insert into s.w (select k, z from c)
--> w: m=c.k; n=c.z

-- # task that executes a block
create task e as execute immediate $$ begin insert into w select * from c; end $$
--> w: m=c.k; n=c.z

-- # table of a parameter
create procedure e(f text) returns int as $$ begin insert into w select g, h from table(:f); end $$
--> gap dynamic_sql w

-- # a dynamic target
create table identifier($e) as select x from a
--> gap dynamic_sql -

-- # view with policies
create view r (e with masking policy f, g) with row access policy h on (e) as select x, y from a
--> r: e=a.x; g=a.y

-- # using template
create table r using template (select array_agg(object_construct(*)) from table(infer_schema(location => '@st', file_format => 'f')))
--> nothing

-- # path keys are no columns
create table r as select e:x.y[f]::text g, get_path(e, 'h') i, e:"l"::date o from u
--> r: g=u.e u.f; i=u.e; o=u.e

-- # named arguments
create table r as select mine(e => f) g from u
--> r: g=u.f
--> gap unknown_routine r

-- # two windows over a join of CTEs
create table r as with e as (select * from a), f as (select * exclude id from b) select * from e, f qualify row_number() over (partition by id order by p) = 1
--> r: id=a.id; x=a.x; y=a.y; p=b.p; q=b.q

-- # scalar subquery in a merge
merge into t using a on t.id = a.id when matched then update set m = (select max(z) from c where k = a.x)
--> t: m=c.z; a

-- # rename aside and keep
create table e as select x from a; alter table w rename to f; alter table e rename to w
--> w: x=a.x
--> f: m=w.m; n=w.n

-- # keys of an object
create table r as select object_construct(x, y, 'e', id) f from a
--> r: f=a.x a.y a.id

-- # joined table literals in brackets
create table r as select x, p from (table('a') cross join table('b'))
--> r: x=a.x; p=b.p

-- # copy with no source
copy into t file_format = (type = csv)
--> nothing

-- # use with a quoted name
use database "E"; use schema identifier('f'); insert into g (h) select i from l.u
--> e.f.g: h=e.l.u.i

-- # insert all from a CTE
insert all into w values (x, y) with e as (select * from a) select * from e
--> w: m=a.x; n=a.y

-- # unpivot with a list of names
create table r as select * from a unpivot (e for f in (x, y)) g (h, i, l)
--> r: h=a.id; l=a.x a.y

-- # pivot then a join
create table r as select g.e, p from a pivot (sum(x) for y in ('e')) g (id, e) join b on b.id = g.id
--> r: e=a.x ~a.y; p=b.p

-- # lateral subquery
create table r as select e from a, lateral (select p + x e from b where b.id = a.id)
--> r: e=b.p a.x

-- # an unknown star that is only tested
create table r as select x from a where exists (select * from u where u.e = a.id)
--> r: x=a.x; u

-- # count of an unknown star
create table r as select count(*) e from (select distinct f from (select * from u))
--> r: u

-- # nested blocks and a while loop
begin let e := 0; while (e < 3) do begin insert into w (m) select x from a; end; e := e + 1; end while; case (e) when 1 then insert into w (n) select p from b; end; end
--> w: m=a.x; n=b.p

-- # SQL chosen in a branch
declare e text default 'insert into w select * from c'; begin if (true) then e := 'insert into t select * from a'; end if; execute immediate e; end
--> w: m=c.k; n=c.z
--> t: id=a.id; m=a.x; n=a.y

-- # anonymous procedure
with e as procedure () returns int language sql as $$ begin insert into w select * from c; end $$ call e()
--> w: m=c.k; n=c.z

-- # swap through a third name
create table e as select x from a; alter table w rename to f; alter table e rename to w; alter table f rename to e; drop table e
--> w: x=a.x

-- # clone, change and swap
create table e clone w; update e set m = x from a; alter table e swap with w; drop table e
--> w: m=a.x

-- # lower-case quoted names
create table r as select "e", e as "f g" from (select x "e", y e from a)
--> r: e=a.x; f g=a.y

-- # a call of an unknown procedure spares its neighbour
call e(1); insert into w (m) select x from a
--> w: m=a.x
--> gap unknown_routine -

-- # built-in procedures
call system$wait(1); call snowflake.local.e(); call system$send_email('e', 'f', 'g', 'h')
--> nothing

-- # a procedure that is named at run time
call identifier($e)(1)
--> gap dynamic_sql -

-- # a user's table function with a built-in one's name
insert into w (m) select r.value from a, table(s.flatten(a.x)) r
--> w: a
--> gap unknown_routine w

-- # a table function of the platform's catalog
insert into w (m) select query_id from table(information_schema.query_history())
--> nothing
-- # a dynamic table that refreshes by a merge
create dynamic table r (id int, e int) target_lag = '1 hour' refresh_mode = incremental refresh using (
merge into self using a changes() on self.id = a.id when matched then update set e = x when not matched then insert values (a.id, y))
--> r: id=a.id; e=a.x a.y
-- # an update of every row of a temp table ends a column's earlier sources
create temp table e as select x, y from a; update e set x = y + 1; update e set y = 0 where x > 1; create table r as select * from e
--> r: x=a.y; y=a.y

-- # a function's parameter is no column
create function e(f int) returns int as $$ select max(g) + f from u $$; insert into w (m) select e(x) from a
--> w: m=a.x u.g

-- # a table function
create function e(f int) returns table (g int, h int) as 'select z, f from c'; insert into w select l.g, l.h from a, table(e(a.y)) l
--> w: m=c.z; n=a.y

-- # an argument that names a table
create procedure e(f text) returns int as $$ begin insert into w (m) select id from identifier(:f); end $$; call e('b')
--> w: m=b.id

-- # JavaScript that builds SQL from constants and an argument
create procedure e(f text) returns text language javascript as $$
  // Don't read this comment.
  var sql = "insert into w (m) " +
    `select id from ${F}`;
  sql += ' where id > 0';
  snowflake.createStatement({sqlText: sql}).execute();
$$; call e('b')
--> w: m=b.id

-- # JavaScript that also runs SQL that it computes
create procedure e() returns text language javascript as $$
  snowflake.execute({sqlText: "insert into w (m) select x from a"});
  for (const sql of list()) { snowflake.execute({sqlText: sql}); }
$$
--> w: m=a.x
--> gap unsupported_language -

-- # Python that also uses data frames
create procedure e() returns text language python handler = 'f' as $$
def f(session):
    session.sql("insert into w (m) "
                "select x from a").collect()
    session.table("b").write.save_as_table("t")
$$
--> w: m=a.x
--> gap unsupported_language -

-- # a function in JavaScript computes its result from its arguments
create function s.e(f float) returns float language javascript as 'return F'; insert into w (m) select s.e(x) from a
--> w: m=a.x

-- # a procedure in FROM, and an external function
create procedure e() returns table (f int) as $$ declare g resultset default (select x from a); begin return table(g); end $$;
create external function h(i int) returns int api_integration = l as 'https://example.com';
insert into w (m) select h(f) from table(e())
--> w: m=a.x

-- # JavaScript that runs SQL through a function of its own
create procedure e() returns text language javascript as $$
  function run(sql) { snowflake.execute({sqlText: sql}); }
  log("Insert into staging failed");
  run("insert into w (m) select x from a");
$$
--> w: m=a.x
--> gap unsupported_language -

-- # a script that sources another
!source load.sql
--> gap dynamic_sql -

-- # a task whose body is replaced
ALTER TASK k MODIFY AS INSERT INTO w (m) SELECT x FROM a;
--> w: m=a.x

-- # a result set that is looped over
EXECUTE IMMEDIATE $$ DECLARE r RESULTSET DEFAULT (SELECT p FROM b); cur CURSOR FOR r; v NUMBER;
BEGIN FOR e IN cur DO v := e.p; INSERT INTO w (m) VALUES (:v); END FOR; END $$;
--> w: m=b.p

-- # a notebook that is executed
EXECUTE NOTEBOOK d.s.nb();
--> gap unsupported_language -

-- # a dbt project that is executed
EXECUTE DBT PROJECT d.s.pr ARGS = 'run';
--> gap unsupported_language -

-- # a procedure with a name from its argument
CREATE PROCEDURE cp(src STRING) RETURNS STRING LANGUAGE SQL AS $$ BEGIN INSERT INTO w (m) SELECT id FROM TABLE(:src); RETURN 'ok'; END $$;
CALL cp('b');
--> w: m=b.id

-- # a JavaScript procedure with an array of lines
CREATE PROCEDURE p() RETURNS STRING LANGUAGE JAVASCRIPT AS $$ var q = ["INSERT INTO w (m)", "SELECT x FROM a"].join(" "); snowflake.execute({sqlText: q}); $$;
--> gap unsupported_language -

-- # a Python procedure with a triple-quoted f-string
CREATE PROCEDURE p() RETURNS STRING LANGUAGE PYTHON RUNTIME_VERSION = '3.11' HANDLER = 'run' AS $$
def run(session):
    target = "w"
    session.sql(f"""INSERT INTO {target} (m)
        SELECT x FROM a""").collect()
$$;
--> w: m=a.x

-- # a dynamic Iceberg table with an immutable region
CREATE OR REPLACE DYNAMIC ICEBERG TABLE e TARGET_LAG = DOWNSTREAM WAREHOUSE = h IMMUTABLE WHERE (x < 0) AS SELECT x, doc:k::int AS k FROM a JOIN j USING (id);
--> e: x=a.x; k=j.doc

-- # a grouping name that is both an alias and perhaps a column
CREATE TABLE r AS SELECT upper(e) AS f, count(g) AS h FROM u GROUP BY f;
--> r: f=u.e; h=u.g

-- # an unqualified column in a scalar subquery over unknown tables
CREATE TABLE r AS SELECT (SELECT max(e * f) FROM v WHERE v.k = u.k) AS g FROM u;
--> r: u; v
--> gap ambiguous_column r

-- # a semantic view
CREATE SEMANTIC VIEW e TABLES (a PRIMARY KEY (id)) METRICS (a.total AS SUM(a.x));
--> gap unsupported_sql -

-- # a name that is grouped by beside the columns of its alias
CREATE TABLE r AS SELECT e, upper(e) AS f FROM u GROUP BY e, f
--> r: e=u.e; f=u.e
--> gap ambiguous_column r

-- # a correlated subquery that selects one column
CREATE TABLE r AS SELECT (SELECT max(e) FROM v WHERE v.k = u.k) AS g FROM u
--> r: g=v.e; u

-- # a stream that is merged by a task
CREATE STREAM e ON TABLE a; CREATE TASK k SCHEDULE = '5 minute' WHEN SYSTEM$STREAM_HAS_DATA('e') AS
MERGE INTO t USING (SELECT * FROM e WHERE METADATA$ACTION = 'INSERT') s ON t.id = s.id
WHEN MATCHED THEN UPDATE SET m = s.x WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, s.y);
--> e: id=a.id; x=a.x; y=a.y
--> t: m=e.x; id=e.id; n=e.y

-- # a user's function with an ordinary name
INSERT INTO w (m) SELECT fiscal_period(x) FROM a;
--> w: m=a.x
--> gap unknown_routine w

-- # functions that are built in
INSERT INTO w SELECT try_to_decimal(x), array_to_string(object_keys(y), ',') || uuid_string() || hash(y) || haversine(1, 2, 3, 4) FROM a;
--> w: m=a.x; n=a.y

-- # an ASOF join
CREATE TABLE r AS SELECT a.x, b.p FROM a ASOF JOIN b MATCH_CONDITION (a.y >= b.q) ON a.id = b.id;
--> r: x=a.x; p=b.p

-- # a table from before a bad load
CREATE OR REPLACE TABLE w AS SELECT x AS m FROM a BEFORE (STATEMENT => '01a2');
--> w: m=a.x

-- # schemas that are swapped
CREATE TABLE blue.e AS SELECT x FROM a; ALTER SCHEMA blue SWAP WITH green;
--> green.e: x=a.x
--> gap unsupported_sql -

-- # an unload with a transformation, and a load from the same stage
COPY INTO @st/out FROM (SELECT OBJECT_CONSTRUCT(*) FROM a) FILE_FORMAT = (TYPE = JSON); COPY INTO w FROM @st/out MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE;
--> st: a
--> w: st

-- # a watermark in a session variable
SET hi = (SELECT MAX(z) FROM c); INSERT INTO w SELECT x, $hi FROM a WHERE y > $hi;
--> w: m=a.x; n=c.z

-- # a procedure that picks its target with CASE
CREATE PROCEDURE p(k INT) RETURNS INT LANGUAGE SQL AS $$ BEGIN CASE (k) WHEN 1 THEN INSERT INTO w (m) SELECT x FROM a;
ELSE INSERT INTO t (m) SELECT p FROM b; END CASE; RETURN SQLROWCOUNT; END $$;
--> w: m=a.x
--> t: m=b.p

-- # a search service
CREATE CORTEX SEARCH SERVICE e ON x WAREHOUSE = h TARGET_LAG = '1 hour' AS (SELECT x FROM a);
--> gap unsupported_sql -

-- # a hierarchy with a path
CREATE TABLE r AS SELECT SYS_CONNECT_BY_PATH(x, '/') AS e, CONNECT_BY_ROOT y AS f FROM a START WITH y IS NULL CONNECT BY y = PRIOR id;
--> r: e=a.x; f=a.y

-- # a list of columns that SnowSQL supplies
INSERT INTO w (m) SELECT &cols FROM a;
--> w: a
--> gap dynamic_sql w

-- # a table that is dropped and brought back
CREATE TABLE e AS SELECT x FROM a; DROP TABLE e; UNDROP TABLE e;
--> e: x=a.x

-- # a JavaScript procedure that copies a result row by row
CREATE PROCEDURE p() RETURNS STRING LANGUAGE JAVASCRIPT AS $$ var r = snowflake.execute({sqlText: "SELECT x FROM a"});
while (r.next()) { snowflake.execute({sqlText: "INSERT INTO w (m) VALUES ('" + r.getColumnValue(1) + "')"}); } $$;
--> gap dynamic_sql w

-- # files that the client puts and gets
PUT file:///e/f.csv @st AUTO_COMPRESS = TRUE; PUT 'file:///e/g.csv' @%t; COPY INTO t FILE_FORMAT = (TYPE = csv);
GET @st2/out file:///e/h;
--> st: /e/f.csv
--> t: /e/g.csv
--> /e/h: st2

-- # a driver's buffer is no dataset
PUT 'file:///tmp/tmpk3j2/file0.txt' @st PARALLEL = 4
--> nothing

-- # rows that go through the user's stage
COPY INTO @~/e FROM a; COPY INTO t FROM @~/e
--> gap unsupported_sql -

-- # a file in the temp folder is a dataset unless its name is generated
PUT file:///tmp/data/orders.csv @e;
PUT 'file:///tmp/tmpk_xqwzab/file0.txt' @f;
PUT file:///tmp/0b5e8c1a-77aa-4c1e-9d3b-0123456789ab.csv.gz @f;
--> e: /tmp/data/orders.csv

-- # a value passed between tasks
CREATE TASK t1 AS BEGIN LET v := (SELECT MAX(z) FROM c); CALL SYSTEM$SET_RETURN_VALUE(:v); END;
CREATE TASK t2 AFTER t1 AS INSERT INTO w (m) VALUES (SYSTEM$GET_PREDECESSOR_RETURN_VALUE());
--> gap unsupported_sql -

-- # an iceberg table of an outside catalog
CREATE ICEBERG TABLE u EXTERNAL_VOLUME = 'v' CATALOG = 'glue' CATALOG_TABLE_NAME = 'orders';
--> gap unsupported_sql u

-- # a copy with a transformation
COPY INTO w (m, n) FROM (SELECT $1:f::int, METADATA$FILENAME FROM @stg/in) FILE_FORMAT = (TYPE = JSON);
--> w: stg

-- # a JavaScript procedure with a template string
CREATE OR REPLACE PROCEDURE ld() RETURNS STRING LANGUAGE JAVASCRIPT EXECUTE AS CALLER AS $$
  var cmd = `INSERT INTO w (m, n)
             SELECT x, y FROM a`;
  try { snowflake.createStatement({sqlText: cmd}).execute(); return "ok"; }
  catch (err) { return "Failed: " + err.message; }
$$;
--> w: m=a.x; n=a.y

-- # a Python procedure with literal SQL and a data frame
CREATE PROCEDURE ld() RETURNS STRING LANGUAGE PYTHON RUNTIME_VERSION = '3.11' PACKAGES = ('snowflake-snowpark-python') HANDLER = 'run' AS $$
def run(session):
    session.sql("""INSERT INTO w (m) SELECT x FROM a""").collect()
    session.table("b").write.mode("append").save_as_table("t")
    return "ok"
$$;
--> w: m=a.x
--> gap unsupported_language -

-- # a JavaScript procedure binds a value that it selected
CREATE PROCEDURE ld() RETURNS STRING LANGUAGE JAVASCRIPT AS $$
  var rs = snowflake.execute({sqlText: "SELECT MAX(z) FROM c"}); rs.next();
  snowflake.execute({sqlText: "INSERT INTO w (m) VALUES (?)", binds: [rs.getColumnValue(1)]});
$$;
--> gap unsupported_language -

-- # a procedure takes its table as an identifier
CREATE PROCEDURE cp(src STRING) RETURNS INT LANGUAGE SQL AS $$
BEGIN INSERT INTO w (m) SELECT id FROM IDENTIFIER(:src); RETURN SQLROWCOUNT; END; $$;
CALL cp('O.A');
--> w: m=o.a.id

-- # a loop over a result set
EXECUTE IMMEDIATE $$
DECLARE rs RESULTSET DEFAULT (SELECT p, q FROM b); cur CURSOR FOR rs;
BEGIN FOR r IN cur DO LET v INT := r.q; INSERT INTO w (m) VALUES (:v); END FOR; END; $$;
--> w: m=b.q

-- # a task merges a stream
CREATE STREAM st ON TABLE a APPEND_ONLY = TRUE;
CREATE TASK tk WAREHOUSE = wh SCHEDULE = '5 MINUTE' WHEN SYSTEM$STREAM_HAS_DATA('st') AS
MERGE INTO t USING st ON t.id = st.id WHEN NOT MATCHED THEN INSERT (id, m) VALUES (st.id, st.x);
ALTER TASK tk RESUME;
--> st: id=a.id; x=a.x; y=a.y
--> t: id=st.id; m=st.x

-- # a dynamic table that refreshes by a merge of changes
CREATE OR REPLACE DYNAMIC TABLE e (id INT, f INT) TARGET_LAG = '1 minute' WAREHOUSE = wh REFRESH USING (
MERGE INTO SELF AS d USING (SELECT id, x FROM a CHANGES (INFORMATION => APPEND_ONLY)) s ON d.id = s.id WHEN NOT MATCHED THEN INSERT (id, f) VALUES (s.id, s.x));
--> e: id=a.id; f=a.x

-- # a scoped temporary view and table
CREATE SCOPED TEMPORARY VIEW "SNOWPARK_TEMP_VIEW_A1" AS SELECT "X", "Y" FROM (SELECT * FROM a);
CREATE SCOPED TEMPORARY TABLE "SNOWPARK_TEMP_TABLE_B2" ("F" BIGINT);
INSERT INTO "SNOWPARK_TEMP_TABLE_B2" SELECT "Y" FROM "SNOWPARK_TEMP_VIEW_A1";
INSERT INTO w (m) SELECT * FROM "SNOWPARK_TEMP_TABLE_B2";
--> w: m=a.y

-- # a SnowSQL variable chooses the schema
!set variable_substitution=true
!define sch=O
USE ROLE loader;
USE SCHEMA D.&sch;
INSERT OVERWRITE INTO s.w (m) SELECT r FROM a;
--> w: m=o.a.r

-- # SnowSQL spools a result
!set output_format=csv
!spool /out/a.csv
SELECT x FROM a;
!spool off
SELECT y FROM a;
--> /out/a.csv: x=a.x

-- # a table function over a flattened variant
CREATE FUNCTION items() RETURNS TABLE (f INT, g INT) AS 'SELECT i.value:qty::int, doc:customer.id::int FROM j, LATERAL FLATTEN(input => arr) i';
INSERT INTO w SELECT * FROM TABLE(items());
--> w: m=j.arr; n=j.doc
