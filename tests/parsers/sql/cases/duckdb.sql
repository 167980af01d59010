-- # from first
create table r as from c
--> r: k=c.k; z=c.z

-- # columns by pattern
create table r as select columns('^[xy]$') from a
--> r: x=a.x; y=a.y

-- # comprehension
create table r as select [e + id for e in arr if e > 0] f from j
--> r: f=j.arr j.id

-- # files
create table r as select f.e, g.h from 's3://i/l.csv' f, read_parquet('s3://i/o') g
--> r: e=s3://i/l.csv.e; h=s3://i/o.h

-- # unpivot statement
create table r as unpivot a on x, y into name e value f
--> r: id=a.id; f=a.x a.y

-- # using keeps its place
insert into t select * from (select x, id from a) join (select id, p from b) using (id)
--> t: id=a.x; m=a.id; n=b.p

-- # method calls
create table r as select e.upper().trim() f, u.g.lower() h from u
--> r: f=u.e; h=u.g

-- # a scalar macro
create macro e(f, g := 1) as f + (select max(z) from c); insert into w (m) select e(x, g := y) from a
--> w: m=a.x c.z

-- # the shell writes one result to a file
.mode csv
.once /out/a.csv
SELECT x FROM a;
SELECT y FROM a;
--> /out/a.csv: x=a.x

-- # a macro after a change of search path
CREATE MACRO s.top() AS (SELECT max(z) FROM s.c); SET search_path = 'o'; CREATE TABLE s.e AS SELECT r + s.top() AS f FROM a;
--> e: f=o.a.r c.z
