-- # array join
create table r engine = MergeTree order by e as select e from j array join arr as e
--> r: e=j.arr

-- # a view that fills a table
create materialized view e to w as select x m from a
--> w: m=a.x
