-- # array join
create table r engine = MergeTree order by e as select e from j array join arr as e
--> r: e=j.arr

-- # a view that fills a table
create materialized view e to w as select x m from a
--> w: m=a.x

-- # an object of an unknown kind
CREATE DICTIONARY e (k UInt64, z String) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE 'c')) LAYOUT(FLAT()) LIFETIME(300)
--> gap unsupported_sql -

-- # an unknown action of ALTER names another table
ALTER TABLE a MOVE PARTITION 1 TO TABLE t
--> gap unsupported_sql a
