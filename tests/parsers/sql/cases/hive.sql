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
