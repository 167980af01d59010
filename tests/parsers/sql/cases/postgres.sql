-- # with no data
create materialized view r (e) with (fillfactor = 70) as select x, y from a with no data
--> r: e=a.x; y=a.y

-- # check option
create view r with (security_barrier) as select x from a with cascaded check option
--> r: x=a.x

-- # recursive view
create recursive view r (e) as select x from a union all select e + 1 from r
--> r: e=a.x

-- # table shorthand
create table r as table c; insert into w table c
--> r: k=c.k; z=c.z
--> w: m=c.k; n=c.z

-- # implied names
create table r as select x::text, sum(y), coalesce(id, 0), case when true then x end, string_agg(x, ',') from a
--> r: x=a.x; sum=a.y; coalesce=a.id; case=a.x; string_agg=a.x

-- # a short insert
insert into t select x from a
--> t: id=a.x

-- # overriding
insert into t (id) overriding system value select x from a on conflict do nothing
--> t: id=a.x

-- # upsert of a tuple
insert into t select * from a on conflict on constraint e do update set (m, n) = (excluded.n, t.n + excluded.id)
--> t: id=a.id; m=a.x a.y; n=a.y a.id

-- # values with subqueries
insert into w values ((select max(x) from a), default), (1, (select p from b))
--> w: m=a.x; n=b.p

-- # moved rows
with e as (delete from c where k > 1 returning *) insert into w select * from e
--> w: m=c.k; n=c.z

-- # update returning
with e as (update t set m = x from a where a.id = t.id returning t.n, y) insert into w select * from e
--> t: m=a.x
--> w: m=t.n; n=a.y

-- # a write under a plain read
with e as (insert into w select k, z from c returning 1) select count(*) from e
--> w: m=c.k; n=c.z

-- # an unused CTE
create table r as with e as (select * from b) select x from a
--> r: x=a.x

-- # update of a row and an element
update only t set (m, n) = row (x, y), id[1] = a.id from a
--> t: m=a.x; n=a.y; id=a.id

-- # update to a condition
update t set m = x > 1 and y < 2, n = x is null from a
--> t: m=a.x a.y; n=a.x

-- # update to an equality
update t set m = x = y from a
--> t: m=a.x a.y

-- # delete using a join
delete from t using a join b using (id) where t.id = a.id
--> t: a b

-- # merge with do nothing
merge into t using a on t.id = a.id when matched and x = 1 then do nothing when not matched then insert (id, m) values (id, y)
--> t: id=a.id; m=a.y

-- # select into
select x into temp e from a; select x into table r from e
--> r: x=a.x

-- # full join using
create table r as select id from a full join b using (id)
--> r: id=a.id b.id

-- # right join using
create table r as select id, a.id e from a right join b using (id)
--> r: id=b.id; e=a.id

-- # using on unknown tables
create table r as select id, v.e from u join v using (id)
--> r: id=u.id; e=v.e

-- # natural join of unknown tables
create table r as select u.e from u natural join v
--> r: e=u.e; v
--> gap unknown_schema r

-- # nested joins
create table r as select x, p, z from a left join (b join c on p = k) on a.id = b.id
--> r: x=a.x; p=b.p; z=c.z

-- # an aliased join
create table r as select e.z from (b cross join c) e
--> r: z=c.z; b

-- # renamed columns of a table
create table r as select f, y from a e (g, f)
--> r: f=a.x; y=a.y

-- # same name in two schemas
create table e as select s.a.id, o.a.id f from s.a, o.a
--> e: id=a.id; f=o.a.id

-- # whole row
create table r as select to_jsonb(c) e, row_to_json(f.*) g from c, w f
--> r: e=c.k c.z; g=w.m w.n

-- # json operators
create table r as select doc -> 'e' ->> 'f' e, doc #>> '{g}' f, arr[id] g from j
--> r: e=j.doc; f=j.doc; g=j.arr j.id

-- # json functions
create table r as select e.key, f ->> 'g' g from j, jsonb_each(doc) e, jsonb_array_elements(arr) f
--> r: key=j.doc; g=j.arr

-- # record set
create table r as select f from j cross join lateral jsonb_to_recordset(doc) as e (f int, g text)
--> r: f=j.doc

-- # unnest of two arrays
create table r as select f, g from j, unnest(doc, arr) with ordinality e (f, g, h)
--> r: f=j.doc; g=j.arr

-- # unnest by its alias
create table r as select e, unnest(doc) f from j, unnest(arr) e
--> r: e=j.arr; f=j.doc

-- # series
create table r as select e from a, generate_series(1, x) e
--> r: e=a.x

-- # lateral values
create table r as select f from a, lateral (values (x), (y)) e (f)
--> r: f=a.x a.y

-- # filter and ordered aggregate
create table r as select sum(x) filter (where y > 0) e, array_agg(x order by id) f from a
--> r: e=a.x ~a.y; f=a.x ~a.id

-- # windows built on windows
create table r as select sum(x) over f e from a window g as (partition by id), f as (g order by y)
--> r: e=a.x ~a.id ~a.y

-- # exists and in as values
create table r as select exists (select p from b where b.id = a.id) e, x in (select k from c) f from a
--> r: f=a.x c.k; b

-- # a subquery that may be correlated
create table r as select (select x from u) e from a
--> r: a u
--> gap ambiguous_column r

-- # a filter on an unknown table
create table r as select e from u where f in (select g from v)
--> r: e=u.e; v

-- # aliases are not lateral
create table r as select e f, f g from u
--> r: f=u.e; g=u.f

-- # intersect binds first
create table r as select x from a except select p from b intersect select k from c
--> r: x=a.x; b c

-- # a CTE inside a branch
create table r as (with e as (select x from a) select x from e) union all (with e as (select p from b) select p from e) order by 1
--> r: x=a.x b.p

-- # search and cycle
create table r as with recursive e as (select id, x from a union all select id, x from e) cycle id set f using g select x from e
--> r: x=a.x

-- # grouping sets
create table r as select x, grouping(y) e from a group by grouping sets ((x), (x, y)), rollup (id)
--> r: x=a.x; e=a.y

-- # search path
set search_path to "$user", o, s; create table e as select r, p from a, b
--> o.e: r=o.a.r; p=b.p

-- # search path by function
select pg_catalog.set_config('search_path', 'o', false); create table e as select r from a
--> o.e: r=o.a.r

-- # reset search path
set search_path = o; reset search_path; create table r as select x from a
--> r: x=a.x

-- # a temp table is not in a schema
create temp table a on commit drop as select p x from b; insert into w select e.x, f.x from pg_temp.a e, s.a f
--> w: m=b.p; n=a.x

-- # a truncated temp table forgets
create temp table e (f int); insert into e select x from a; truncate e; insert into e select p from b; insert into w select f from e
--> w: m=b.p

-- # a later write does not reach an earlier read
create temp table e as select x from a; insert into w select x from e; insert into e select p from b
--> w: m=a.x

-- # altered columns
create temp table e as select x, y from a; alter table e drop column x, add column f int; alter table e rename y to g; update e set f = p from b; insert into w select * from e
--> w: m=a.y; n=b.p

-- # a table made and dropped
create table e as select x from a; insert into w select x from e; drop table e
--> w: m=a.x

-- # a lasting table between two statements
create table e as select x from a; create table r as select * from e
--> e: x=a.x
--> r: x=e.x

-- # rebuilt from its old self
alter table w rename to e; create table w as select m, x from e, a; drop table e
--> w: x=a.x

-- # set schema
alter table c set schema o
--> o.c: k=c.k; z=c.z

-- # inherited columns
create table r (e int, constraint f check (e > 0)) inherits (c); insert into r select * from a
--> r: k=a.id; z=a.x; e=a.y
--> c: k=r.k; z=r.z

-- # copy
copy t (id) from '/e/f.csv' csv; copy (select x from a) to stdout; copy c (z) to '/e/g.csv'
--> t: /e/f.csv
--> /e/g.csv: z=c.z

-- # explain
explain insert into t select * from a; explain (analyze) insert into w select * from c
--> w: m=c.k; n=c.z

-- # prepare
prepare e (int) as insert into w select x, $1 from a; execute e (1)
--> w: m=a.x

-- # function in SQL
create function e() returns void as $$ insert into w select * from c $$ language sql
--> w: m=c.k; n=c.z

-- # begin atomic
create procedure e() begin atomic insert into w select * from c; end; select x into r from a
--> w: m=c.k; n=c.z
--> r: x=a.x

-- # loop over a query
do $$ declare e record; begin <<l>> for e in select x, y from a loop insert into w values (e.y, e.x); end loop l; end $$
--> w: m=a.y; n=a.x

-- # loop over one column
do $$ declare e record; begin for e in select x from a loop insert into w values (e.x); end loop; end $$
--> w: m=a.x

-- # a loop feeds its own start
do $$ begin create temp table e (f int); while true loop insert into w select f from e; insert into e select x from a; end loop; end $$
--> w: m=a.x

-- # either branch makes the temp table
do $$ begin if random() > 0.5 then create temp table e as select x f from a; else create temp table e as select p f from b; end if; insert into w select f from e; end $$
--> w: m=a.x b.p

-- # case statement and handler
do $$ begin case 1 when 1 then insert into w select x from a; else null; end case; exception when others then insert into w select p from b; end $$
--> w: m=a.x b.p

-- # a parameter is no column
create procedure e(in f int) language plpgsql as $$ begin insert into w select g, f from u; end $$
--> w: m=u.g

-- # returning into
do $$ declare e int; begin insert into t (m) select x from a returning id into e; insert into w values (e); end $$
--> t: m=a.x
--> w: m=t.id

-- # format of constants
do $$ begin execute format('insert into %I select x from a where y = %L', 'w', now()); end $$
--> w: m=a.x

-- # a hole inside a literal
do $$ begin execute 'insert into w select x from a where y = ''' || now() || ''''; end $$
--> w: m=a.x

-- # another language
do language plpython3u $$ plpy.execute("e") $$
--> gap unsupported_language -

-- # catalogs and upkeep
vacuum analyze a; select * from pg_class for update; refresh materialized view e; create index on a (x); lock a; listen h
--> nothing

-- # a rule
create rule e as on insert to a do also insert into w values (new.x, new.y)
--> w: m=a.x; n=a.y

-- # placeholders
insert into t select $1, %(e)s, x from a where y = %s and id = :f and x = ?
--> t: n=a.x

-- # normalised by pg_stat_statements
insert into w select extract($1 from x), y + interval $2 from a where x > date $3 and id in ($4, $5) limit $6
--> w: m=a.x; n=a.y

-- # parameters with no space between them
insert into w select coalesce(x,$1,$2), y+$3+$10 from a where id in ($4,$5)
--> w: m=a.x; n=a.y

-- # parameters with no space between them, in a body
create function e(int, int) returns void as $f$insert into w select coalesce(x,$1,$2), $2 from a where id=$1$f$ language sql
--> w: m=a.x

-- # a tuple for a placeholder
insert into w select x % id, y from a where id in %s and y = any(%(e)s)
--> w: m=a.x a.id; n=a.y

-- # composite members
create table r as select (e).f, (u.g).h from u
--> r: f=u.e; h=u.g

-- # special function syntax
create table r as select substring(e from f for 2) g, position(h in e) i, trim(both l from e) o, e at time zone v w, overlay(e placing f from 1) x from u
--> r: g=u.e u.f; i=u.h u.e; o=u.l u.e; w=u.e u.v; x=u.e u.f

-- # collation and casts
create table r as select e collate "C" f, e::s.mine g, array[e, h] i from u
--> r: f=u.e; g=u.e; i=u.e u.h

-- # a dumped view
create view r as SELECT a.x FROM ((a JOIN b ON ((a.id = b.id))) LEFT JOIN ( SELECT c.k FROM c) e ON ((e.k = a.y))) WHERE (a.x = ANY (ARRAY['f'::text]))
--> r: x=a.x; b c

-- # returned rows of a write
create function e() returns setof w language plpgsql as $$ begin return query insert into w select * from c returning *; end $$
--> w: m=c.k; n=c.z

-- # a trigger function
create function e() returns trigger as $$ begin insert into w values (new.x, now()); return new; end $$ language plpgsql
--> gap unsupported_sql w

-- # a function in from
insert into w select * from mine(1)
--> gap unsupported_sql w

-- # a table named like a keyword
insert into "order" ("from") select "select" from "group"
--> order: from=group.select

-- # insert returning into another
with e as (insert into t (m) select x from a returning id, m) insert into w select * from e
--> t: m=a.x
--> w: m=t.id; n=t.m

-- # a CTE before an update
with e as materialized (select id, x from a) update t set m = e.x from e where e.id = t.id
--> t: m=a.x

-- # a forward reference under recursive
create table r as with recursive e as (select x from f), f as (select x from a) select x from e
--> r: x=a.x

-- # merge with using values
merge into only t e using (select * from a) f (g, h, i) on g = e.id when not matched then insert values (g, i, default)
--> t: id=a.id; m=a.y

-- # an alias in a declaration
create function e(int) returns void as $$ declare f alias for $1; g a%rowtype; begin select * into g from a; insert into w select g.y, f; end $$ language plpgsql
--> w: m=a.y

-- # a member of a record is set
do $$ declare e record; begin e.f := (select max(x) from a); insert into w values (e.f); end $$
--> w: m=a.x

-- # a catalog that is copied
create table r as select relname, e.table_name from pg_class, information_schema.tables e where e.table_name = pg_class.relname
--> r: relname=pg_catalog.pg_class.relname; table_name=information_schema.tables.table_name

-- # a procedure may call one that is defined after it
create procedure e() language plpgsql as $$ begin call s.f(); end $$;
create procedure f() language sql as $$ insert into w (m) select x from a $$; call d.s.e()
--> w: m=a.x

-- # a procedure of the same name in another schema
create procedure o.e() language sql as $$ insert into w (m) select x from a $$; call e()
--> w: m=a.x
--> gap unknown_routine -

-- # EXECUTE of a prepared statement is no call
execute e(1)
--> nothing

-- # a user's table function with a built-in one's name
insert into w (m) select e from s.range(1, 2) e
--> gap unknown_routine w

-- # a built-in table function by its full name, and a scalar function
insert into w (m, n) select e, s.f(x) from a, pg_catalog.generate_series(1, id) e
--> w: m=a.id; n=a.x
--> gap unknown_routine w
-- # a table with no data takes only its columns
create table r as select x from a with no data; insert into r select k from c
--> r: x=c.k

-- # a scalar function passes on what it reads, and only the arguments that it uses
create function e(f int, g int) returns int language sql as $$ select z + f from c where k = 1 $$;
insert into w (m) select e(x, y) from a
--> w: m=a.x c.z ~c.k

-- # each call of a function has its own arguments
create function e(f int) returns int language sql return f + 1;
insert into t (id, m, n) select e(id), e(x), e(e(y)) from a
--> t: id=a.id; m=a.x; n=a.y

-- # an argument that only chooses a branch
create function e(f int) returns int language plpgsql as $$ begin if f > 0 then return 1; end if; return 2; end $$;
insert into w (m) select e(x) from a
--> w: m=~a.x

-- # a function that is defined after its caller
create procedure p() language plpgsql as $$ begin insert into w (m) values (e()); end $$;
create function e() returns int language sql as 'select max(z) from c'
--> w: m=c.z

-- # a function that is redefined
create function e() returns int language sql as 'select max(z) from c'; insert into w (m) select e();
create or replace function e() returns int4 language sql as 'select max(p) from b'; insert into w (n) select e()
--> w: m=c.z; n=b.p

-- # overloads by number and by type
create function e(f int) returns int language sql as 'select max(z) from c';
create function e(f text) returns int language sql as 'select max(p) from b';
create function e(int, int) returns int language sql as 'select $2';
insert into t (id, m, n) select e(1), e(x::text), e(x, y) from a
--> t: id=c.z; m=b.p; n=a.y

-- # overloads that an unknown type decides between
create function e(f int) returns int language sql as 'select max(z) from c';
create function e(f text) returns int language sql as 'select max(p) from b';
insert into w (m) select e(x) from a
--> w: m=a.x
--> gap ambiguous_routine w

-- # named and default arguments
create function e(f int default 0, g int default 0) returns int language sql as 'select g';
insert into w select e(g => x), e(y) from a
--> w: m=a.x

-- # a function that calls itself
create function e(f int, g int) returns int language plpgsql as $$
begin if f = 0 then return g; end if; return e(f - 1, g) + (select max(z) from c); end $$;
insert into w (m) select e(x, y) from a
--> w: m=a.y c.z ~a.x

-- # a set of rows of a table's type
create function e() returns setof w language plpgsql as $$ begin return query select k, z from c; end $$;
create table r as select * from e()
--> r: m=c.k; n=c.z

-- # rows that are returned one at a time
create function e(out f int, out g int) returns setof record language plpgsql as $$
declare h record; begin for h in select * from c loop f := h.z; g := h.k + 1; return next; end loop; end $$;
create table r as select l.f, g from e() l
--> r: f=c.z; g=c.k

-- # a composite type names a function's columns
create type pair as (f int, g int); create function e() returns pair language sql as 'select k, z from c';
create table r as select (e()).g
--> r: g=c.z

-- # a function that writes its argument
create function e(f int) returns void language sql as 'insert into w (m) values (f)'; select e(x) from a; select e(p) from b
--> w: m=a.x b.p

-- # an INOUT parameter
create procedure e(inout f int) language plpgsql as $$ begin select max(z) into f from c; end $$;
do $$ declare g int; begin call e(g); insert into w (m) values (g); end $$
--> w: m=c.z

-- # a temp table that a procedure leaves for its caller
create procedure e() language sql as 'create temp table f as select z from c'; call e(); insert into w (m) select z from f
--> w: m=c.z

-- # a name that is passed on through two procedures
create procedure e(f text) language plpgsql as $$ begin execute 'insert into w (m) select id from ' || f; end $$;
create procedure g(h text) language plpgsql as $$ begin call e(h); end $$; call g('a'); call g('b')
--> w: m=a.id b.id

-- # one trigger function on two tables
create function e() returns trigger language plpgsql as $$ begin insert into w (m) values (new.id); return new; end $$;
create trigger f after insert on a for each row execute function e();
create trigger g after insert on b for each row execute procedure e()
--> w: m=a.id b.id

-- # a trigger that fills a column of its own row
create function e() returns trigger language plpgsql as $$
begin select z into new.y from c; new.x := 1; return new; end $$;
create trigger f before insert on a for each row execute function e()
--> a: y=c.z

-- # a trigger's transition table and its arguments
create function e() returns trigger language plpgsql as $$
begin execute format('insert into %I (m) select x from added', tg_argv[0]); return null; end $$;
create trigger f after insert on a referencing new table as added for each statement execute function e('w')
--> w: m=a.x

-- # a trigger whose function is unknown
create trigger f after insert on a for each row execute function g()
--> gap unknown_routine -

-- # a variable that two branches reuse
do $$ declare e int; begin
if true then select x into e from a; insert into w (m) values (e); else select p into e from b; insert into w (n) values (e); end if;
insert into t (m) values (e); end $$
--> w: m=a.x; n=b.p
--> t: m=a.x b.p

-- # a value that leaves a loop early
do $$ declare e int; begin loop select x into e from a; exit when e > 0; select p into e from b; end loop;
insert into w (m) values (e); end $$
--> w: m=a.x b.p

-- # a function in Python that runs SQL
create function e() returns int language plpython3u as $$ plpy.execute("insert into w (m) select x from a") $$;
insert into t (m) select e()
--> w: m=a.x
--> gap unsupported_language t

-- # a function whose query cannot be parsed
create function e() returns int language sql as 'select z from c where k k k'; insert into w (m) select e()
--> w: c
--> gap parse_failure w
-- # a subquery that may be correlated
insert into w (m) select x from a where exists (select 1 from u where owner = id)
--> w: m=a.x; u
--> gap ambiguous_column w
-- # the last table of a statement that cannot be parsed
insert into w (m) select = = from b, a
--> w: a; b
--> gap parse_failure w

-- # a function's own search path
create function f() returns void as 'insert into s.w (m) select r from a' language sql security definer
set search_path to o, pg_temp; insert into t (m) select x from a
--> w: m=o.a.r
--> t: m=a.x

-- # a variable takes one member of a function's result
create function e(out f int, out g int) language sql as 'select k, z from c';
do $$ declare h int := (e()).g; begin insert into w (m) values (h); end $$
--> w: m=c.z

-- # a script that includes another
\set ON_ERROR_STOP on
\ir parts/load.sql
INSERT INTO w (m) SELECT x FROM a;
--> w: m=a.x
--> gap dynamic_sql -

-- # a trigger function that branches on its operation
CREATE FUNCTION f() RETURNS trigger AS $f$ BEGIN
IF TG_OP = 'DELETE' THEN INSERT INTO w (m) SELECT OLD.x; RETURN OLD; ELSIF TG_OP = 'UPDATE' THEN INSERT INTO w (n) VALUES (NEW.y - OLD.y); END IF; RETURN NULL; END $f$ LANGUAGE plpgsql;
CREATE CONSTRAINT TRIGGER g AFTER UPDATE OF y OR DELETE ON a DEFERRABLE FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE PROCEDURE f();
--> w: m=a.x; n=a.y

-- # a write through dblink_exec
SELECT dblink_exec('dbname=d', 'INSERT INTO w SELECT x, y FROM a');
--> gap dynamic_sql -

-- # a scheduled statement
SELECT cron.schedule('nightly', '0 3 * * *', $$INSERT INTO w (m) SELECT x FROM a$$);
--> gap unknown_routine -

-- # a function that writes, called from a SELECT with a column
CREATE FUNCTION note(v int) RETURNS void LANGUAGE sql BEGIN ATOMIC INSERT INTO w (m) VALUES (v); END;
SELECT note(p) FROM b;
--> w: m=b.p

-- # an unknown function in a user's schema, called for its effect
SELECT etl.load_everything();
--> gap unknown_routine -

-- # PERFORM of an unknown function
DO $$ BEGIN PERFORM etl.load_day(current_date); END $$;
--> gap unknown_routine -

-- # an unknown function that is named as only users name them
INSERT INTO w (m) SELECT fn_to_usd(x) FROM a;
--> w: m=a.x
--> gap unknown_routine w

-- # crosstab reads the query in its string
CREATE TABLE r AS SELECT * FROM crosstab('select id, x, y from a') AS ct (id int, e int);
--> gap unsupported_sql r

-- # a loop over a format with fixed names
DO $$ DECLARE n text; BEGIN FOREACH n IN ARRAY ARRAY['a', 'b'] LOOP EXECUTE format('INSERT INTO w (m) SELECT id FROM %I', n); END LOOP; END $$;
--> gap dynamic_sql w

-- # a prepared statement that fills a new table
PREPARE q (int) AS SELECT x FROM a WHERE id = $1; CREATE TABLE r AS EXECUTE q (1);
--> gap dynamic_sql r

-- # an attached partition
ALTER TABLE t ATTACH PARTITION w FOR VALUES FROM (1) TO (9);
--> t: m=w.m; n=w.n
--> w: m=t.m; n=t.n

-- # a partition feeds its parent's readers, and takes the rows that are written to its parent
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); INSERT INTO t1 (m) SELECT x FROM a;
--> t1: id=t.id; m=a.x t.m; n=t.n
--> t: id=t1.id; m=t1.m; n=t1.n

-- # a variable in an inner block
DO $$ DECLARE v int := (SELECT max(x) FROM a); BEGIN DECLARE v int; BEGIN v := (SELECT max(z) FROM c); END; INSERT INTO w (m) VALUES (v); END $$;
--> w: m=a.x

-- # a column whose type changes with USING
ALTER TABLE t ALTER COLUMN m TYPE int USING m::int;
--> nothing

-- # psql copies a query to a file
\copy (SELECT x FROM a) TO '/tmp/x.csv' CSV HEADER
--> /tmp/x.csv: x=a.x

-- # a function with a default and a named argument
CREATE FUNCTION f(u int, v int DEFAULT 1) RETURNS int IMMUTABLE LANGUAGE sql AS 'select $2 * 2';
INSERT INTO w (m, n) SELECT f(v => x, u => y), f(y) FROM a;
--> w: m=a.x

-- # a query inside query_to_xml
INSERT INTO w (m) SELECT query_to_xml('select x from a', true, false, '');
--> gap dynamic_sql w

-- # rows of a child table are rows of its parent
CREATE TABLE e (f int) INHERITS (w); INSERT INTO e (m) SELECT x FROM a;
--> e: m=a.x
--> w: m=e.m; n=e.n

-- # a table that starts to inherit
ALTER TABLE t INHERIT w;
--> w: m=t.m; n=t.n

-- # a queue that is drained with SKIP LOCKED
WITH picked AS (SELECT id FROM a WHERE y = 0 ORDER BY id LIMIT 10 FOR UPDATE SKIP LOCKED),
gone AS (DELETE FROM a USING picked WHERE a.id = picked.id RETURNING a.*)
INSERT INTO t SELECT * FROM gone ON CONFLICT (id) DO UPDATE SET (m, n) = (EXCLUDED.n, EXCLUDED.m);
--> t: id=a.id; m=a.x a.y; n=a.x a.y

-- # a grade that an IF chooses
DO $$ DECLARE r record; g text; BEGIN FOR r IN SELECT id, x FROM a LOOP
IF r.x > 90 THEN g := 'A'; ELSE g := 'B'; END IF; INSERT INTO w (m, n) VALUES (r.id, g); END LOOP; END $$;
--> w: m=a.id; n=~a.x

-- # a count of rows from GET DIAGNOSTICS
DO $$ DECLARE v int; BEGIN v := (SELECT max(z) FROM c); INSERT INTO t (id) SELECT id FROM a;
GET DIAGNOSTICS v = ROW_COUNT; INSERT INTO w (m) VALUES (v); END $$;
--> t: id=a.id

-- # a column's new type is computed from another column
ALTER TABLE t ALTER COLUMN m TYPE numeric USING n * 2; INSERT INTO w (m) SELECT m FROM t;
--> w: m=t.m

-- # a foreign table
CREATE FOREIGN TABLE e (f int) SERVER crm OPTIONS (schema_name 'public', table_name 'people'); INSERT INTO w (m) SELECT f FROM e;
--> w: m=e.f
--> gap unsupported_sql e

-- # a foreign table over a file
CREATE FOREIGN TABLE e (f int) SERVER files OPTIONS (filename '/data/e.csv', format 'csv');
--> e: /data/e.csv

-- # a user's function with an ordinary name
CREATE TABLE r AS SELECT x, region_of(y) AS e FROM a;
--> r: x=a.x; e=a.y
--> gap unknown_routine r

-- # functions that are built in or come with an extension
CREATE TABLE r AS SELECT btrim(x) AS e, st_area(st_transform(y, 3005)) AS f, similarity(x, 'a') AS g, gen_random_uuid() AS h,
jsonb_strip_nulls(y) AS i, age(y) AS k FROM a;
--> r: e=a.x; f=a.y; g=a.x; i=a.y; k=a.y

-- # two schemas on the search path, and a table in neither is known
SET search_path TO stage, core; CREATE TABLE d.s.r AS SELECT e FROM u;
--> r: e=stage.u.e
--> gap ambiguous_table r

-- # a lateral join with jsonb_to_recordset
INSERT INTO w SELECT i.sku, sum(i.qty) FROM j CROSS JOIN LATERAL jsonb_to_recordset(j.doc -> 'lines') AS i(sku text, qty int) GROUP BY 1;
--> w: m=j.doc; n=j.doc

-- # a date range that is bounded by the outer row
CREATE TABLE r AS SELECT u.k FROM u WHERE EXISTS (SELECT 1 FROM v WHERE v.k = u.k AND v.at BETWEEN opened AND closed);
--> r: k=u.k; v
--> gap ambiguous_column r

-- # a scalar subquery that uses the outer row without saying so
CREATE TABLE r AS SELECT (SELECT amount * rate FROM v WHERE code = 'EUR') AS e FROM u;
--> r: u; v
--> gap ambiguous_column r

-- # a filter that psql supplies
INSERT INTO w (m) SELECT x FROM a WHERE :filter;
--> w: m=a.x
--> gap dynamic_sql w

-- # a refresh between two swaps of schemas
CREATE TABLE next.e AS SELECT x FROM a; ALTER SCHEMA live RENAME TO old; ALTER SCHEMA next RENAME TO live;
--> live.e: x=a.x
--> gap unsupported_sql -

-- # an insert through a view that the script made
CREATE TEMP VIEW e AS SELECT m AS f FROM w; INSERT INTO e (f) SELECT x FROM a;
--> w: m=a.x

-- # a scalar function as a table
CREATE TABLE r AS SELECT e FROM j, jsonb_extract_path(j.doc, 'k') AS e;
--> r: e=j.doc

-- # a dynamic statement whose only unknown part is inside quotes
CREATE PROCEDURE p(day text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'INSERT INTO w (m) SELECT x FROM a WHERE y = ''' || day || ''''; END $$;
--> w: m=a.x

-- # a literal from a table in dynamic SQL
DO $$ DECLARE v text; BEGIN SELECT max(z) INTO v FROM c; EXECUTE format('INSERT INTO w (m) VALUES (%L)', v); END $$;
--> gap dynamic_sql w

-- # a subscription
CREATE SUBSCRIPTION e CONNECTION 'host=h dbname=shop' PUBLICATION orders;
--> gap unsupported_sql -

-- # a copy from a program
COPY w FROM PROGRAM 'curl -s https://example.com/w.csv' CSV;
--> gap unsupported_language w

-- # a function with no schema that is called for its effect
SELECT load_everything();
--> gap unknown_routine -

-- # an unknown part of a string that is a path
CREATE PROCEDURE p(day text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('COPY w FROM %L', '/in/' || day); END $$;
--> gap dynamic_sql w

-- # a function of PostGIS as pg_dump writes it
INSERT INTO w (m) SELECT public.st_area(x) FROM a;
--> w: m=a.x

-- # a temp table that is dropped at commit
BEGIN; CREATE TEMP TABLE e ON COMMIT DROP AS SELECT x FROM a; INSERT INTO w (m) SELECT x FROM e; COMMIT;
CREATE TABLE r AS SELECT x FROM e;
--> w: m=a.x
--> r: x=e.x

-- # a write to a view goes to its table
CREATE VIEW v AS SELECT id, x AS e FROM a WHERE y > 0; INSERT INTO v (e) SELECT z FROM c
--> v: id=a.id; e=a.x
--> a: x=c.z

-- # an update through two views reads the table and not the views
CREATE VIEW v AS SELECT id AS f, x AS e FROM a; CREATE VIEW v2 AS SELECT f, e AS g FROM v;
UPDATE v2 SET g = g + z FROM c WHERE k = f
--> v: f=a.id; e=a.x
--> v2: f=v.f; g=v.e
--> a: x=c.z

-- # a write to a view of a table whose columns are unknown
CREATE VIEW v AS SELECT * FROM u; INSERT INTO v (e) SELECT z FROM c
--> v: u
--> u: e=c.z
--> gap unknown_schema v

-- # a write to a view of a union needs a trigger that is not known
CREATE VIEW v AS SELECT x FROM a UNION ALL SELECT p FROM b; INSERT INTO v (x) SELECT z FROM c
--> v: x=a.x b.p c.z
--> gap unsupported_sql v

-- # a rule replaces the write to a view
CREATE VIEW v AS SELECT x FROM a; CREATE RULE r AS ON INSERT TO v DO INSTEAD INSERT INTO w (m) VALUES (new.x);
INSERT INTO v (x) SELECT z FROM c
--> v: x=a.x c.z
--> w: m=v.x

-- # deleting all the rows of a temp view leaves its definition
CREATE TEMP VIEW v AS SELECT x FROM a; DELETE FROM v; INSERT INTO w (m) SELECT x FROM v
--> w: m=a.x

-- # psql writes the results of queries to files
\o /e/f.csv
SELECT x FROM a;
INSERT INTO w (m) SELECT z FROM c;
SELECT q FROM b \gset
\o
SELECT k FROM c;
SELECT p FROM b \g /e/g.csv
--> /e/f.csv: x=a.x
--> /e/g.csv: p=b.p
--> w: m=c.z

-- # a body in which variables win over columns
DO $$ #variable_conflict use_variable
DECLARE x int := (SELECT z FROM c); BEGIN INSERT INTO t (m) SELECT x FROM a; END $$
--> t: m=c.z; a

-- # a user's function with the name of another platform's
CREATE FUNCTION safe_divide(e int, f int) RETURNS int AS $$ SELECT e / z FROM c $$ LANGUAGE sql;
INSERT INTO t (m) SELECT safe_divide(x, y) FROM a
--> t: m=a.x c.z

-- # functions of text search and of extensions
INSERT INTO t (m, n) SELECT plainto_tsquery(x), public.unaccent(cube_dim(y)) FROM a
--> t: m=a.x; n=a.y

-- # gset carries values into later statements
SELECT max(z) AS high, min(k) low FROM c \gset
SELECT max(q) FROM b \gset b_
INSERT INTO t (id, m, n) SELECT :b_max, x + :high, :'low' FROM a;
--> t: id=b.q; m=a.x c.z; n=c.k

-- # a name from gset is not a value, and set replaces what gset gave
SELECT max(z) AS high FROM c \gset
INSERT INTO t (m) SELECT x FROM :high;
\set high 5
INSERT INTO w (m) SELECT x + :high FROM a;
--> gap dynamic_sql t
--> w: m=a.x

-- # a value from a table is kept in a setting
SELECT set_config('etl.high', (SELECT max(z)::text FROM c), false);
--> gap unsupported_sql -

-- # a constant is kept in a setting
SELECT set_config('etl.high', '5', false);
--> nothing

-- # a function reads a file
INSERT INTO w (m) SELECT pg_read_file('/e/f.json')::jsonb
--> gap unsupported_sql w

-- # a database from a template
CREATE DATABASE rep TEMPLATE prod;
--> gap unsupported_sql -

-- # a database from an empty template
CREATE DATABASE e WITH TEMPLATE = template0
--> nothing

-- # a trigger function that may read a transition table has no trigger
CREATE FUNCTION cp() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN INSERT INTO w (m) SELECT id FROM added; RETURN NEW; END $f$;
--> gap unsupported_sql -

-- # a row's trigger function may read a transition table too
CREATE FUNCTION cp() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN INSERT INTO w (m) SELECT id FROM added WHERE id = NEW.id; RETURN NEW; END $f$;
--> gap unsupported_sql -

-- # a trigger function that reads known tables needs no trigger
CREATE FUNCTION cp() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN INSERT INTO w (m) SELECT x FROM a; RETURN NULL; END $f$;
--> w: m=a.x

-- # a statement that is otherwise skipped holds a query
REFRESH TABLE w USING (SELECT x FROM a)
--> gap unsupported_sql -

-- # queries that are only shown or tested
EXPLAIN SELECT x FROM a; CREATE POLICY p ON t USING (id IN (SELECT k FROM c)); SELECT EXTRACT(year FROM x) FROM a
--> nothing

-- # an offset comes from a table
INSERT INTO w (m) SELECT x FROM a OFFSET (SELECT max(z) FROM c)
--> w: m=a.x; c

-- # a shell command runs a program
\! echo start && python load.py
--> gap unsupported_language -

-- # shell commands look after files
\! mkdir -p /e && echo "a; b" > /e/f 2>&1
--> nothing

-- # one result is sent to a file named like a log
SELECT x FROM a \g /e/a.log
--> /e/a.log: x=a.x

-- # results are sent to a program
\o | python load.py
SELECT x FROM a;
--> gap unsupported_language -

-- # an audit trigger that branches on its operation
CREATE FUNCTION aud() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN INSERT INTO t (id, m) VALUES (OLD.id, OLD.x); RETURN OLD;
  ELSIF TG_OP = 'UPDATE' THEN INSERT INTO t SELECT NEW.*; END IF;
  RETURN NEW;
END $$;
CREATE TRIGGER aud AFTER UPDATE OR DELETE ON a FOR EACH ROW EXECUTE PROCEDURE aud();
--> t: id=a.id; m=a.x; n=a.y

-- # a trigger fills a column of the new row from a lookup
CREATE FUNCTION fill() RETURNS trigger AS $$ BEGIN SELECT max(z) INTO NEW.m FROM c; NEW.n := NEW.id * 2; RETURN NEW; END $$ LANGUAGE plpgsql;
CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill();
--> t: m=c.z

-- # one trigger function serves two tables through transition tables
CREATE FUNCTION cp() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN INSERT INTO w (m) SELECT id FROM added; RETURN NULL; END $f$;
CREATE TRIGGER x1 AFTER INSERT ON a REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION cp();
CREATE TRIGGER x2 AFTER INSERT ON b REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION cp();
--> w: m=a.id b.id

-- # format puts arguments in as names
CREATE PROCEDURE cp(sch text, tab text) LANGUAGE plpgsql AS $$
BEGIN EXECUTE format('INSERT INTO w (m) SELECT r FROM %I.%I WHERE id > %L', sch, tab, 5); END $$;
CALL cp('o', 'a');
--> w: m=o.a.r

-- # a set-returning function in a lateral join
CREATE FUNCTION ps(i int) RETURNS TABLE (f int, g int) LANGUAGE plpgsql STABLE AS $$
BEGIN RETURN QUERY SELECT b.p, b.q + i FROM b; END $$;
INSERT INTO w SELECT s.f, s.g FROM a LEFT JOIN LATERAL ps(a.x) s ON true;
--> w: m=b.p; n=b.q a.x

-- # a function with an atomic body is used in a view
CREATE FUNCTION top_z() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT max(z) FROM c; END;
CREATE VIEW e AS SELECT x - top_z() AS f FROM a;
--> e: f=a.x c.z

-- # a psql script with conditions and a quoted schema
\set ON_ERROR_STOP 1
\set sch o
\timing on
\echo Loading :sch's rows
BEGIN;
\if :{?full}
TRUNCATE w;
\endif
INSERT INTO w (m) SELECT r FROM :"sch".a ON CONFLICT (m) DO UPDATE SET n = excluded.m;
COMMIT;
--> w: m=o.a.r; n=o.a.r

-- # a file is loaded through a temp table
CREATE TEMP TABLE stg (LIKE w INCLUDING ALL);
\copy stg FROM '/in/w.csv' CSV HEADER
INSERT INTO w SELECT * FROM stg;
\copy (SELECT x FROM a) TO '/out/a.csv' WITH CSV
--> w: /in/w.csv
--> /out/a.csv: x=a.x

-- # a local search path ends with its transaction
BEGIN; SET LOCAL search_path TO o; INSERT INTO s.w (m) SELECT r FROM a; COMMIT;
CREATE MATERIALIZED VIEW e AS SELECT x FROM a WITH DATA;
--> w: m=o.a.r
--> e: x=a.x

-- # members of a JSON column through a record set
INSERT INTO w (m, n) SELECT (doc #>> '{a,b}')::int, r.f FROM j, jsonb_to_recordset(j.arr) AS r(f int, g text);
--> w: m=j.doc; n=j.arr

-- # a loop over an array of constant names
DO $$ DECLARE tab text; BEGIN
FOREACH tab IN ARRAY ARRAY['a', 'b'] LOOP EXECUTE 'INSERT INTO w (m) SELECT id FROM ' || quote_ident(tab); END LOOP; END $$;
--> gap dynamic_sql w
