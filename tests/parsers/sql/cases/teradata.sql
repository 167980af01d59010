-- # a copy of a table, with and without its rows
create table r as c with data and statistics; create table q as w with no data; insert into q select k, z from c
--> r: k=c.k; z=c.z
--> q: m=c.k; n=c.z
-- # options after the query
create multiset table r as (select x from a) with data unique primary index (x)
--> r: x=a.x

-- # short forms, locks and a transaction
BT; LOCKING TABLE a FOR ACCESS INS w (m) SEL x FROM a; DEL t ALL; UPD t FROM b SET m = b.p WHERE t.id = b.id; ET;
BT; INS w (n) SEL z FROM c; ROLLBACK
--> w: m=a.x
--> t: m=b.p

-- # casts and attributes in parentheses
REPLACE VIEW r AS LOCK ROW FOR ACCESS SELECT (x (INTEGER)) - 1 (DATE, FORMAT 'YYYY') (NAMED e), y (TITLE 'y') AS f,
NEW ST_GEOMETRY('p', id) g, CAST(x AS VARCHAR(3) CHARACTER SET UNICODE) || (y - DATE DAY(4) TO SECOND) h, BEGIN(y) i
FROM a WHERE y (NOT CASESPECIFIC) = 'a' (CS)
--> r: e=a.x; f=a.y; g=a.id; h=a.x a.y; i=a.y

-- # options before the columns, error tables, an upsert, and values without VALUES
CREATE MULTISET TABLE r, NO FALLBACK, CHECKSUM = DEFAULT (e INTEGER) PRIMARY INDEX (e);
INSERT INTO r SELECT x FROM a LOGGING ALL ERRORS WITH NO LIMIT;
UPDATE w SET m = 1 WHERE n = 1 ELSE INSERT INTO w (1, 1);
CREATE JOIN INDEX i AS SELECT p FROM b PRIMARY INDEX (p)
--> r: e=a.x

-- # a table operator reads the tables after ON
CREATE VIEW r AS SELECT e FROM Antiselect (ON a PARTITION BY id ON (SELECT p FROM b) AS d DIMENSION USING Exclude('x')) AS q
--> r: a; b
--> gap unsupported_sql r

-- # a procedure's loop, prepared statement and dynamic SQL
REPLACE PROCEDURE p() BEGIN DECLARE stmt VARCHAR(99);
FOR r AS k CURSOR FOR SELECT x FROM a DO INSERT INTO w (m) VALUES (r.x); END FOR;
SET stmt = 'INSERT INTO t (m) SELECT p FROM b'; PREPARE s1 FROM stmt;
CALL DBC.SysExecSQL('INSERT INTO t (n) SELECT z FROM c'); END;
--> w: m=a.x
--> t: m=b.p; n=c.z

-- # periods and intervals
REPLACE VIEW r AS SELECT x P_INTERSECT y AS e, CAST(id AS INTERVAL DAY(4) TO SECOND(2)) f FROM a WHERE x OVERLAPS y
--> r: e=a.x a.y; f=a.id

-- # a script that runs another
.RUN FILE = load.bteq
--> gap dynamic_sql -

-- # a volatile table and an update from it
CT e AS (SEL id, x FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY y) = 1) WITH DATA UNIQUE PRIMARY INDEX (id);
UPD t FROM e SET m = e.x WHERE t.id = e.id;
--> e: id=a.id; x=a.x
--> t: m=e.x

-- # a short form in dynamic SQL, and a cast to a period
CALL DBC.SysExecSQL('INS INTO w (m) SEL CAST(x AS PERIOD(DATE)) FROM a');
--> w: m=a.x

-- # two views with no semicolon between them
REPLACE VIEW e AS SELECT x FROM a
REPLACE VIEW f AS SELECT p FROM b
--> e: x=a.x
--> f: p=b.p

-- # a view with a locking clause and a reused alias
REPLACE VIEW e AS LOCKING ROW FOR ACCESS SEL x * 2 AS f, f + y AS g FROM a;
--> e: f=a.x; g=a.x a.y

-- # a moving sum of the old kind
INSERT INTO w SELECT id, CSUM(x, y) FROM a;
--> w: m=a.id; n=a.x ~a.y

-- # comments with a star, a name with a hash, and rows that are spread at random
* Load the departments; nightly
INSERT INTO w (m) SELECT e.dept# FROM (SELECT x AS dept# FROM a) e HASH BY RANDOM;
--> w: m=a.x

-- # a database that Python's format fills in
INSERT INTO w (m) SELECT x FROM {stage}.a;
--> gap dynamic_sql w

-- # imported values that only choose rows
.IMPORT VARTEXT FILE=day.txt
USING (d VARCHAR(10)) SELECT x FROM a WHERE y = :d;
INSERT INTO w (m) SELECT x FROM a;
--> w: m=a.x

-- # an exported report
.EXPORT REPORT FILE = /e/f.txt
SEL x FROM a;
.EXPORT RESET
SEL p FROM b;
--> /e/f.txt: x=a.x

-- # the fields of an imported file are the arguments of a call
CREATE PROCEDURE e(IN f INT) BEGIN INSERT INTO t (m) VALUES (:f); END;
.IMPORT VARTEXT FILE = /e/f.txt
USING (g VARCHAR(10), h DECIMAL(3, 2)) CALL e(CAST(:g AS INT));
INSERT INTO w (m) SELECT g FROM u;
--> t: /e/f.txt
--> w: m=u.g

-- # a repeated request, and a remark of two lines
INSERT INTO w (m) SELECT x FROM a;
=3
.REMARK 'the load is done//
 and the next one starts'
INSERT INTO w (n) SELECT p FROM b;
--> w: m=a.x; n=b.p

-- # a merge of one row of values
MERGE INTO t USING VALUES (1, (SELECT MAX(z) FROM c)) AS e (f, g) ON t.id = e.f WHEN MATCHED THEN UPDATE SET m = e.g
--> t: m=c.z

-- # a cast to an interval in parentheses
INSERT INTO w (m) SELECT ((x - y) YEAR(4) TO MONTH) (INTERVAL MONTH(4)) FROM a
--> w: m=a.x a.y

-- # the insert of a merge has no list of columns
MERGE INTO w USING c ON m = k WHEN NOT MATCHED THEN INSERT VALUES (c.k, c.z);
--> w: m=c.k; n=c.z

-- # files in an object store
INSERT INTO w (m) SELECT f FROM (LOCATION = '/s3/e.s3.amazonaws.com/g/' AUTHORIZATION = h) AS i
--> w: m=s3://e/g/.f

-- # a comment that seems to open another, and a command without its dot
/* first
/* second */
IF ERRORCODE <> 0 THEN .QUIT 8;
INSERT INTO w (m) SELECT x FROM a;
--> w: m=a.x

-- # a file that logs on, and a function of the system
.RUN FILE = /e/td_logon.txt
INSERT INTO w (m) SELECT TD_SYSFNLIB.LPAD(x, 3) FROM a;
--> w: m=a.x

-- # a file that loads logons
.RUN FILE = /e/logon_history.bteq
--> gap dynamic_sql -

-- # a foreign table in an object store
CREATE FOREIGN TABLE e, EXTERNAL SECURITY f USING (LOCATION('/gs/storage.googleapis.com/g/h/'))
--> e: gs://g/h/

-- # a comparison with NOT
INSERT INTO w (m) SELECT CASE WHEN y NOT < 0 THEN x END FROM a
--> w: m=a.x ~a.y

-- # data is exported to a file named like a log
.EXPORT DATA FILE = /e/a.log
SEL x FROM a;
--> /e/a.log: x=a.x

-- # MultiLoad applies a file to an INSERT
.DML LABEL ins1;
INSERT INTO w (m) VALUES (:f);
.IMPORT INFILE /e/w.txt LAYOUT l APPLY ins1;
--> gap unsupported_sql -

-- # a volatile table between checks of the error code
.LOGON tdp/etl,secret
.SET WIDTH 200
CREATE MULTISET VOLATILE TABLE vt, NO LOG AS (SEL id, x FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY y DESC) = 1) WITH DATA PRIMARY INDEX (id) ON COMMIT PRESERVE ROWS;
.IF ERRORCODE <> 0 THEN .QUIT 8
COLLECT STATS ON vt COLUMN (id);
DEL FROM w ALL;
INS INTO w (m, n) SEL id, x (INTEGER) FROM vt;
.QUIT 0
--> w: m=a.id; n=a.x

-- # a macro is run with an argument
REPLACE MACRO ld (v INTEGER) AS (DELETE FROM w; INSERT INTO w (m, n) SELECT x, :v FROM a;);
EXEC ld(3);
--> w: m=a.x

-- # data is exported after a change of database
DATABASE o;
.EXPORT REPORT FILE=/out/a.txt
LOCKING ROW FOR ACCESS SELECT TRIM(r) (TITLE '') AS r FROM a;
.EXPORT RESET
CREATE TABLE s.e AS a WITH DATA AND STATS;
--> /out/a.txt: r=o.a.r
--> e: id=o.a.id; r=o.a.r

-- # a procedure with a cursor loop and a handler
REPLACE PROCEDURE ld (OUT msg VARCHAR(99))
BEGIN
  DECLARE EXIT HANDLER FOR SQLEXCEPTION SET msg = 'failed';
  FOR r AS cur CURSOR FOR SELECT p, q FROM b DO INSERT INTO w (m, n) VALUES (r.q, :r.p); END FOR;
END;
--> w: m=b.q; n=b.p
