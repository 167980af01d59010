-- # a statement set between client commands
set 'pipeline.name' = 'e; f'; add jar '/g.jar';
execute statement set begin insert into w select x, y from a; insert into t (m) select `p` from b; end;
--> w: m=a.x; n=a.y
--> t: m=b.p
-- # a temporary table with a connector is no intermediate table, even when it is dropped
create temporary table e (f int, g as proctime(), h timestamp(3) metadata from 'timestamp' virtual) with ('connector' = 'print');
begin statement set; insert into e select x from a; end; drop table e
--> e: f=a.x
-- # options that name a topic and a table in full
create table e (f row<g int, h string>, i string, j as to_timestamp(i), watermark for j as j - interval '5' second)
with ('connector' = 'kafka', 'topic' = 'clicks', 'properties.bootstrap.servers' = 'k:9092,l:9092');
create table r (m int, n timestamp(3), primary key (m) not enforced)
with ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://pg:5432/shop?ssl=true', 'table-name' = 'totals');
insert into r select e.f.g, j from e
--> shop.public.totals: m=clicks.f; n=clicks.i
-- # a windowing function
insert into w select window_end, sum(y) from table(tumble(table a, descriptor(x), interval '1' hour)) group by window_start, window_end
--> w: m=a.x; n=a.y
-- # a session window with named arguments
insert into w select window_start, v from table(session(data => table u partition by k, timecol => descriptor(ts), gap => interval '5' minutes))
--> w: m=u.ts; n=u.v
-- # a group window
insert into w select tumble_start(x, interval '1' minute), count(y) from a group by tumble(x, interval '1' minute)
--> w: m=a.x; n=a.y
-- # a temporal join
insert into w select e.x, f.p from a /*+ options('g'='h') */ as e join b for system_time as of e.y as f on e.id = f.id
--> w: m=a.x; n=b.p
-- # an unnested array and a cast to a row
insert into w select cast(row(id, doc) as row<e int, f array<string>>), g.h from j cross join unnest(arr) as g (h)
--> w: m=j.id j.doc; n=j.arr
-- # a materialized table
create materialized table r partitioned by (x) freshness = interval '1' hour as select x from a
--> r: x=a.x
-- # a table like another
create table r with ('connector' = 'blackhole') like c (excluding all); insert into r select x, y from a
--> r: k=a.x; z=a.y
-- # a pattern with a time limit
insert into w select id, e from a match_recognize (partition by id order by y measures last(f.x) as e
pattern (f+ g) within interval '1' hour define f as f.x > 0)
--> w: m=a.id; n=a.x
-- # a table function of the job's own
insert into w select id, e from a left join lateral table(split_words(x)) as f (e) on true
--> w: m=a.id; n=a.x
-- # expressions of Flink's own
insert into t select timestampdiff(second, id, x), cast(map['e', x] as map<string, int not null>),
json_value(y, '$.f' returning int default 0 on empty) from a
--> t: id=a.id a.x; m=a.x; n=a.y
-- # a function in Java
create function e as 'f.G'; insert into w (m) select e(x) from a
--> w: m=a.x

-- # a statement set with a window and a lookup
SET 'execution.checkpointing.interval' = '10s';
EXECUTE STATEMENT SET BEGIN
INSERT INTO w SELECT window_start, SUM(x) FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(y), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end;
INSERT INTO t SELECT a.id, b.p, a.x FROM a JOIN b FOR SYSTEM_TIME AS OF a.y ON a.id = b.id;
END;
--> w: m=a.y; n=a.x
--> t: id=a.id; m=b.p; n=a.x

-- # a deduplicating view with a hint and an unnest
CREATE TEMPORARY VIEW v1 AS SELECT id, arr FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY doc DESC) rn FROM j /*+ OPTIONS('scan.startup.mode'='earliest-offset') */) WHERE rn = 1;
INSERT INTO w SELECT id, tag FROM v1 CROSS JOIN UNNEST(arr) AS u (tag);
--> w: m=j.id; n=j.arr
