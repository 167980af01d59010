-- # several inserts
from a insert overwrite table w select x, y where id > 0 insert into t select *
--> w: m=a.x; n=a.y
--> t: id=a.id; m=a.x; n=a.y

-- # dynamic partition
insert overwrite table t partition (id) select * from a
--> t: m=a.id; n=a.x; id=a.y

-- # external table
create external table r (e int) stored as parquet location 's3://f/g'
--> r: s3://f/g

-- # load
load data inpath 'hdfs://e/f' overwrite into table t
--> t: hdfs://e/f
-- # several directories and a table from one scan
add jar /e.jar; from a insert overwrite local directory 's3://f/g' row format delimited fields terminated by ',' select x
insert overwrite table w partition (n = 1) if not exists select y
--> s3://f/g: x=a.x
--> w: m=a.y
-- # export and import
export table c to 's3://e/f'; import table r from 's3://e/f'
--> s3://e/f: k=c.k; z=c.z
--> r: s3://e/f

-- # a script's columns come from all that it is given
from (from a map x, y using 'm' as e, f cluster by e) q insert overwrite table w reduce e using 'r' as m, n;
create table r as select transform(p) row format delimited using 's' as (e int, f string) from b
--> w: m=a.x a.y; n=a.x a.y
--> r: e=b.p; f=b.p

-- # a function in Java
create function s.e as 'com.example.E'; insert into w (m) select s.e(x) from a
--> w: m=a.x

-- # one scan that fills a table and a directory
FROM (SELECT x, y FROM a) s INSERT OVERWRITE TABLE w SELECT s.x, s.y INSERT OVERWRITE LOCAL DIRECTORY '/o' ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' SELECT s.y;
--> w: m=a.x; n=a.y
--> /o: y=a.y

-- # a partition that is exchanged
ALTER TABLE t EXCHANGE PARTITION (d = '1') WITH TABLE w;
--> t: m=w.m; n=w.n

-- # an external table on HDFS with a bare path
CREATE EXTERNAL TABLE e (f STRING) STORED AS TEXTFILE LOCATION '/landing/e';
--> e: /landing/e

-- # a partition that points at other files
ALTER TABLE t ADD IF NOT EXISTS PARTITION (day = '1') LOCATION 's3://k/in/1';
--> t: s3://k/in/1

-- # columns chosen by a regular expression
CREATE TABLE r AS SELECT `(id)?+.+` FROM a;
--> r: x=a.x; y=a.y

-- # a table that is kept in HBase
CREATE EXTERNAL TABLE e (k STRING) STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' TBLPROPERTIES ('hbase.table.name' = 'people'); INSERT INTO e SELECT x FROM a;
--> e: k=a.x
--> gap unsupported_sql e

-- # a zipper table
INSERT OVERWRITE TABLE t SELECT t.id, t.m, IF(a.id IS NULL, t.n, a.y) FROM t LEFT JOIN a ON t.id = a.id UNION ALL SELECT id, x, '9999' FROM a;
--> t: id=a.id; m=a.x; n=a.y ~a.id

-- # a variable that stands for a clause
INSERT OVERWRITE TABLE t ${partition} SELECT x FROM a
--> t: a
--> gap dynamic_sql t

-- # dfs copies files
dfs -mkdir /e;
dfs -cp /f /e;
--> gap unsupported_language -

-- # a storage handler for another system, and one for a format
CREATE EXTERNAL TABLE e (f string) STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler';
CREATE TABLE g (f string) STORED BY 'org.apache.iceberg.mr.hive.HiveIcebergStorageHandler'
--> gap unsupported_sql e

-- # all the columns but some, by a regular expression
INSERT INTO w SELECT `(id|dt)?+.+` FROM a; CREATE TABLE e AS SELECT f.`(id|q)?+.+` FROM b f
--> w: m=a.x; n=a.y
--> e: p=b.p

-- # columns by any other regular expression
INSERT INTO w (m) SELECT `x.*` FROM a
--> w: a
--> gap unsupported_sql w

-- # a variable that is named like a column is no value
INSERT INTO w (m, n) SELECT SUM(${amount_col}), ${batch} FROM a
--> w: a
--> gap dynamic_sql w

-- # quotes that are escaped for a shell
INSERT INTO w (m) SELECT \`x\` FROM \`a\`
--> w: m=a.x

-- # columns named like date parts are the arguments of a constructor
CREATE TABLE e AS SELECT MAKE_DATE(year, month, 1) AS f, my_time(day) AS g FROM u
--> e: f=u.year u.month; g=u.day

-- # Beeline records a result, and its other commands move nothing
!connect jdbc:hive2://host
!record /out/a.csv
SELECT x FROM a;
!record
SELECT y FROM a;
dfs -rm -r /e;
--> /out/a.csv: x=a.x

-- # files are fetched from HDFS
dfs -getmerge /e /f;
--> gap unsupported_language -

-- # resources, settings and a partitioned overwrite
ADD JAR hdfs:///lib/udfs-1.0.jar;
CREATE TEMPORARY FUNCTION cl AS 'com.acme.Clean';
SET hive.exec.dynamic.partition.mode=nonstrict;
SET hivevar:db=o;
INSERT OVERWRITE TABLE w PARTITION (n) SELECT cl(r), id FROM ${hivevar:db}.a DISTRIBUTE BY id;
ANALYZE TABLE w PARTITION (n) COMPUTE STATISTICS;
--> w: m=o.a.r; n=o.a.id

-- # one scan fills a table and a directory
FROM a
INSERT OVERWRITE TABLE w SELECT x, y WHERE id > 0
INSERT OVERWRITE LOCAL DIRECTORY '/out/a' ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' STORED AS TEXTFILE SELECT id;
--> w: m=a.x; n=a.y
--> /out/a: id=a.id

-- # a script transforms rows
ADD FILE /e/m.py;
INSERT INTO TABLE w SELECT TRANSFORM (x, y) USING 'python m.py' AS (f, g) FROM a;
--> w: m=a.x a.y; n=a.x a.y

-- # a lateral view over JSON
CREATE TABLE e STORED AS ORC TBLPROPERTIES ('orc.compress'='SNAPPY') AS SELECT v.f, i FROM j LATERAL VIEW json_tuple(doc, 'f', 'g') v AS f, g LATERAL VIEW OUTER explode(arr) z AS i;
--> e: f=j.doc; i=j.arr
