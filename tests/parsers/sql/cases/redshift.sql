-- # hash temp table
select x into #e from a; insert into w (select x, 1 from #e)
--> w: m=a.x

-- # distribution options
create table r (e, f) diststyle key distkey (e) compound sortkey (e, f) as select x, y from a
--> r: e=a.x; f=a.y

-- # remove duplicates
merge into w using c on m = k remove duplicates
--> w: m=c.k; n=c.z

-- # the target again in from
update t set m = x from t e join a on e.id = a.id where t.id = e.id
--> t: m=a.x

-- # super paths
create table r as select f.g, h, e.doc.i from j e, e.arr f at h
--> r: g=j.arr; h=j.arr; i=j.doc

-- # append
alter table t append from w ignoreextra
--> t: m=w.m; n=w.n

-- # copy
copy t (id, m) from 's3://e/f' iam_role 'g' format as json 'auto'
--> t: s3://e/f

-- # unload in dollar quotes
unload ($$ select x from a where y = 'e' $$) to 's3://e/f' iam_role default
--> s3://e/f: x=a.x

-- # date parts
create table r as select dateadd(day, 1, e) f, date_part(dow, e) g, datediff(hour, e, sysdate) h, convert(int, e) i from u
--> r: f=u.e; g=u.e; h=u.e; i=u.e

-- # procedure
create procedure e(f int) as $$ declare g int; begin select into g max(x) from a; insert into w values (g, f); end; $$ language plpgsql
--> w: m=a.x

-- # deep copy
create table e (like w); insert into e select * from w; drop table w; alter table e rename to w
--> nothing

-- # unpivot of an object
create table r as select f, g from j e, unpivot e.doc as f at g
--> r: f=j.doc; g=j.doc

-- # exclude
create table r as select * exclude (x) from a
--> r: id=a.id; y=a.y

-- # top and minus
create table r as select top 9 x from a minus select p from b
--> r: x=a.x; b

-- # insert of a bracketed CTE
insert into w (with e as (select * from c) select * from e)
--> w: m=c.k; n=c.z

-- # temp table with options
create temp table e (f int encode az64, g int) distkey (f); insert into e select * from c; insert into w select g, f from e
--> w: m=c.z; n=c.k

-- # a staged upsert
CREATE TEMP TABLE e (LIKE t); COPY e FROM 's3://k/t/' IAM_ROLE 'r' FORMAT AS PARQUET; DELETE FROM t USING e WHERE t.id = e.id; INSERT INTO t SELECT * FROM e;
--> t: s3://k/t/

-- # a table of Spectrum that is filled from a query
CREATE EXTERNAL TABLE lake.e STORED AS PARQUET LOCATION 's3://k/e/' AS SELECT x FROM a;
--> lake.e: x=a.x
--> s3://k/e/: lake.e

-- # a procedure fills a temp table and appends it
CREATE OR REPLACE PROCEDURE ld(d IN int) NONATOMIC AS $$ DECLARE r RECORD;
BEGIN CREATE TEMP TABLE k DISTKEY (x) SORTKEY (x) AS SELECT x FROM a WHERE id > d;
SELECT INTO r max(z) AS hi FROM c; INSERT INTO w SELECT x, r.hi FROM k; END; $$ LANGUAGE plpgsql;
--> w: m=a.x; n=c.z
