-- # procedure
create or replace procedure e (f in number) is g number; cursor h is select x from a; begin for i in h loop insert into w values (i.x, sysdate); end loop; other(f); end e;
/
insert into t (m) select p from b
--> w: m=a.x
--> t: m=b.p
--> gap unknown_routine -

-- # outer join marks and sequences
insert into w select e.nextval, p from a, b where a.id = b.id (+) and rownum < 9
--> w: n=b.p; a

-- # dual
insert into w select 1, (select max(x) from a) from dual
--> w: n=a.x

-- # built-in procedures and a collection's methods are no unknown routines
declare e numbers; begin e.extend; dbms_output.put_line('f'); raise_application_error(-20001, 'g'); end;
--> nothing

-- # EXEC of a packaged procedure
exec e.f(1)
--> gap unknown_routine -

-- # a pipelined function
insert into w (m, n) select g, h from table(e.f(1))
--> gap unknown_routine w

-- # a package's variable is read before the routine that sets it
create package body e as g number;
procedure f is begin insert into w (m) values (g); end;
procedure h is begin select x into g from a; end; end e;
--> w: m=a.x

-- # a package's routines call each other, and its specification declares a constant
create package e as k constant number := 1; function f(g number) return number; end;
/
create package body e as
procedure h is begin insert into w select f(l), k from u; end;
function f(g number) return number is i number; begin select max(z) into i from c; return i + g; end f; end;
/
insert into t (m, n) select e.f(x), e.k from a
--> w: m=u.l c.z
--> t: m=a.x c.z

-- # a nested procedure, with an OUT parameter
declare e number; procedure f(g in number, h out nocopy number) is begin h := g * 2; end;
begin for r in (select x, y from a) loop f(h => e, g => r.y); insert into w values (r.x, e); end loop; end;
--> w: m=a.x; n=a.y

-- # a cursor's parameter is no column
declare cursor e(f number) is select g, f h from u; i number; l number;
begin select x into i from a; open e(i); fetch e into i, l; insert into w values (i, l); end;
--> w: m=u.g; n=a.x

-- # collections of values, in batches
declare type e is table of number; f e; g e; cursor h is select x, y from a;
begin open h; loop fetch h bulk collect into f, g limit 100; exit when f.count = 0;
forall i in 1 .. f.count insert into w values (g(i), f(i)); end loop; end;
--> w: m=a.y; n=a.x

-- # a record takes columns by position
declare type e is record (f number, g number); type h is table of e index by pls_integer; l h;
begin select x, y bulk collect into l from a;
for i in l.first .. l.last loop update w set m = l(i).g, n = sql%rowcount; end loop; end;
--> w: m=a.y

-- # a record that is built member by member
declare e w%rowtype; begin select z into e.n from c; for f in (select * from a) loop e.m := f.y; end loop; insert into w values e; end;
--> w: m=a.y; n=c.z

-- # a record that is fetched before a loop and in it
declare cursor e is select x, y from a; f e%rowtype;
begin open e; fetch e into f; while e%found loop insert into w values (f.x, f.y); fetch e into f; end loop; end;
--> w: m=a.x; n=a.y

-- # a collection in FROM
declare e numbers; begin select x bulk collect into e from a; insert into w (m) select column_value from table(e); end;
--> w: m=a.x

-- # a pipelined function of objects
create type e as object (f number, g number);
/
create function h return es pipelined is begin for r in (select * from c) loop pipe row (e(r.z, r.k)); end loop; return; end;
/
insert into w select f, g from table(h())
--> w: m=c.z; n=c.k

-- # EXECUTE IMMEDIATE with INTO and USING
declare e number; f number; begin execute immediate 'select x, y from a where id = :1' into e, f using 1;
execute immediate 'insert into w values (:g, :h)' using f, e; end;
--> w: m=a.y; n=a.x

-- # EXECUTE IMMEDIATE with RETURNING
declare e number; begin execute immediate 'delete from a returning x into :1' returning into e; insert into w (m) values (e); end;
--> w: m=a.x

-- # a procedure that runs the SQL that it is given
declare procedure e(f varchar2) is begin execute immediate f; end; begin e('insert into w (m) select x from a'); end;
--> w: m=a.x

-- # a trigger that fills a column, and a compound trigger
create trigger e before insert on a for each row declare f number; begin select z into :new.y from c; end;
/
create trigger g for update on b compound trigger h number;
after each row is begin h := :old.p; end after each row;
after statement is begin insert into w (m) values (h); end after statement; end;
--> a: y=c.z
--> w: m=b.p

-- # conditional compilation
begin $if $$debug $then insert into w (m) select x from a; $else insert into w (m) select p from b; $end end;
--> w: m=a.x b.p

-- # procedures that are named like statements
declare procedure load is begin insert into w (m) select x from a; end; begin load; refresh(1); end;
--> w: m=a.x
--> gap unknown_routine -

-- # a variable of an unknown package
begin insert into w select x, e.f from a; end;
--> w: m=a.x
--> gap unknown_routine w

-- # a query that cannot be parsed is a gap only where its result goes
declare e number; f number; begin select x into e from a where x x x; select p into f from b where p p p; insert into w (m) values (e); end;
--> w: a
--> gap parse_failure w

-- # an updatable subquery, and a target with an alias
update (select a.x, b.p from a join b on a.id = b.id) set x = p;
insert into w v (v.m) select z from c log errors into e ('f') reject limit unlimited;
insert into (select m from t) select z from c where k ^= 1 and z > = 2 and k member of sys.odcinumberlist(1)
--> a: x=b.p
--> w: m=c.z
--> t: m=c.z

-- # a MERGE that deletes some of the rows that it updates
merge into w using a on (w.m = a.id) when matched then update set n = a.x delete where a.y in (select z from c)
when not matched then insert (m) values (a.id)
--> w: n=a.x; m=a.id; c

-- # XML and JSON functions
insert into t select xmlagg(xmlelement("e", id).extract('//text()')).getclobval(),
xmlcast(xmlquery('/e' passing by value doc returning content) as number),
json_value(arr, '$.e' returning clob default 0 on error) from j
--> t: id=j.id; m=j.doc; n=j.arr

-- # DDL that moves no data
create materialized view log on a with rowid; create table r (e clob) lob (e) store as securefile;
create or replace and compile java source named "e" as class E { int f = 1; void g() { h(); } }
/
insert into w (m) select x from a
--> w: m=a.x

-- # wrapped source
create procedure e wrapped
a000000
1f abcd+/Ab==; Cd
/
insert into w (m) select x from a
--> w: m=a.x
--> gap redacted_sql -

-- # a value that is joined into dynamic SQL
begin execute immediate 'insert into w (m) select x from a where id = ' || sysdate; end;
--> w: m=a.x
--> gap dynamic_sql w

-- # a table function without parentheses
insert into w select * from table(e.f)
--> gap unknown_routine w

-- # an inner block's variable hides an outer one only until it ends
declare e number; begin select x into e from a; declare e number := 1; begin null; end; insert into w (m) values (e); end;
--> w: m=a.x

-- # a function without parentheses
create function e return number is f number; begin select z into f from c; return f; end;
/
insert into w select e, sysdate from dual
--> w: m=c.z

-- # a collection type's constructor, and a synonym of the type
create type e as table of number;
/
create synonym f for e; insert into w (m) select column_value from a, table(e(x, y))
--> w: m=a.x a.y

-- # a package's variable is read through a function before it is set
create package body e as g number; function f return number is begin return g; end;
procedure h is begin insert into w (m) values (f); end;
procedure i(l number) is begin g := l; end;
procedure o is v number; begin select x into v from a; i(v); end; end;
--> w: m=a.x

-- # a nested block's variable hides the outer one only inside it
DECLARE v NUMBER; BEGIN SELECT x INTO v FROM a WHERE ROWNUM = 1;
DECLARE v NUMBER; BEGIN SELECT z INTO v FROM c; INSERT INTO t (m) VALUES (v); END;
INSERT INTO w (m) VALUES (v); END;
--> t: m=c.z
--> w: m=a.x

-- # two collections filled at once and a FORALL that updates
DECLARE TYPE nums IS TABLE OF NUMBER INDEX BY PLS_INTEGER; ids nums; vals nums;
BEGIN SELECT id, p * q BULK COLLECT INTO ids, vals FROM b;
FORALL i IN INDICES OF ids SAVE EXCEPTIONS UPDATE t SET m = vals(i) WHERE id = ids(i); END;
--> t: m=b.p b.q

-- # deleted rows returned in bulk and archived
DECLARE TYPE r IS TABLE OF a%ROWTYPE; gone r;
BEGIN DELETE FROM a WHERE y < 0 RETURNING id, x, y BULK COLLECT INTO gone;
FORALL i IN 1 .. gone.COUNT INSERT INTO t VALUES gone(i); END;
--> t: id=a.id; m=a.x; n=a.y

-- # dynamic SQL in alternative quotes
BEGIN EXECUTE IMMEDIATE q'[INSERT INTO w (m, n) SELECT x, 'it''s' FROM a WHERE y = 'k']'; END;
--> w: m=a.x

-- # dynamic SQL that grows in a branch
CREATE PROCEDURE p (f NUMBER) IS s VARCHAR2(999) := 'INSERT INTO w (m) SELECT x FROM a';
BEGIN IF f = 1 THEN s := s || ' JOIN b USING (id)'; END IF; EXECUTE IMMEDIATE s; END;
--> w: m=a.x; b

-- # a write in an exception handler
BEGIN INSERT INTO t (id) SELECT id FROM a; EXCEPTION WHEN DUP_VAL_ON_INDEX THEN
UPDATE t SET m = (SELECT MAX(p) FROM b); WHEN OTHERS THEN RAISE; END;
--> t: id=a.id; m=b.p

-- # a cursor that is updated where it stands
DECLARE CURSOR cur IS SELECT t.id, a.x FROM t JOIN a ON a.id = t.id FOR UPDATE OF t.m NOWAIT;
BEGIN FOR r IN cur LOOP UPDATE t SET m = r.x WHERE CURRENT OF cur; END LOOP; END;
--> t: m=a.x

-- # a job whose action is a block
BEGIN DBMS_SCHEDULER.CREATE_JOB(job_name => 'j', job_type => 'PLSQL_BLOCK',
job_action => 'BEGIN INSERT INTO w (m) SELECT x FROM a; END;', enabled => TRUE); END;
--> gap dynamic_sql -

-- # a task that runs in parallel chunks
BEGIN DBMS_PARALLEL_EXECUTE.RUN_TASK('k', 'UPDATE t SET m = (SELECT MAX(x) FROM a) WHERE id BETWEEN :start_id AND :end_id', DBMS_SQL.NATIVE); END;
--> gap dynamic_sql -

-- # a script that runs another file
PROMPT loading
@@load_orders.sql 2024
--> gap dynamic_sql -

-- # the COPY command of SQL*Plus
COPY FROM app@prod INSERT w (m) USING SELECT x FROM a;
--> gap dynamic_sql -

-- # a partition is exchanged in both directions
CREATE TABLE e (m NUMBER, n NUMBER); ALTER TABLE e EXCHANGE PARTITION p1 WITH TABLE w INCLUDING INDEXES;
--> e: m=w.m; n=w.n
--> w: m=e.m; n=e.n

-- # a rollback to a savepoint in a block, with a hint and a sequence
BEGIN INSERT /*+ APPEND */ INTO t (id, m) SELECT seq.NEXTVAL, x FROM a; SAVEPOINT s;
INSERT INTO w (m) SELECT p FROM b; ROLLBACK TO s; COMMIT; END;
--> t: m=a.x

-- # an associative array as a lookup
DECLARE TYPE m_t IS TABLE OF NUMBER INDEX BY VARCHAR2(9); rates m_t;
BEGIN FOR r IN (SELECT k, z FROM c) LOOP rates(r.k) := r.z; END LOOP;
FOR r IN (SELECT x FROM a) LOOP INSERT INTO w (m) VALUES (r.x * rates('EUR')); END LOOP; END;
--> w: m=a.x c.z

-- # a materialized view with refresh options
CREATE MATERIALIZED VIEW v BUILD IMMEDIATE REFRESH FAST START WITH SYSDATE NEXT SYSDATE + 1 WITH PRIMARY KEY
ENABLE QUERY REWRITE AS SELECT a.x, b.p FROM a, b WHERE a.id = b.id (+);
--> v: x=a.x; p=b.p

-- # an external table of Oracle
CREATE TABLE e (m NUMBER) ORGANIZATION EXTERNAL (TYPE ORACLE_DATAPUMP DEFAULT DIRECTORY dir LOCATION ('e.dmp')) AS SELECT x FROM a;
--> e: m=a.x
--> e.dmp: e

-- # rejected rows reach their error table
INSERT INTO w (m) SELECT x FROM a LOG ERRORS REJECT LIMIT UNLIMITED;
UPDATE t SET m = (SELECT MAX(p) FROM b) LOG ERRORS INTO e ('tag');
--> w: m=a.x
--> err$_w: m=a.x
--> t: m=b.p
--> e: m=b.p; t

-- # an unknown function whose status is ignored
DECLARE r NUMBER; BEGIN r := etl.load_day(SYSDATE); END;
--> gap unknown_routine -

-- # a synonym of an unknown object
CREATE SYNONYM e FOR o.u;
--> e: o.u
--> gap unknown_schema e

-- # the variables of a block and of its loop end with them
DECLARE e NUMBER; BEGIN SELECT z INTO e FROM c; FOR f IN (SELECT p FROM b) LOOP NULL; END LOOP; END;
/
CREATE TABLE r AS SELECT e, f FROM u;
--> r: e=u.e; f=u.f

-- # a variable that is named like the column that fills it
DECLARE sal NUMBER; BEGIN SELECT sal INTO sal FROM u WHERE k = 1; INSERT INTO w (m) VALUES (sal); END;
--> w: m=u.sal

-- # a function without parentheses beside a table
CREATE FUNCTION top_rate RETURN NUMBER IS v NUMBER; BEGIN SELECT MAX(z) INTO v FROM c; RETURN v; END;
/
INSERT INTO w SELECT x, top_rate FROM a;
--> w: m=a.x; n=c.z

-- # a package's variable that nothing in the package sets
CREATE PACKAGE pk AS rate NUMBER; PROCEDURE p; END;
/
CREATE PACKAGE BODY pk AS PROCEDURE p IS BEGIN INSERT INTO w SELECT x, rate FROM a; END; END;
/
--> w: m=a.x
--> gap unknown_routine w

-- # a user's function with an ordinary name
INSERT INTO w (m) SELECT get_rate(x) FROM a;
--> w: m=a.x
--> gap unknown_routine w

-- # functions that are built in
INSERT INTO w SELECT NUMTODSINTERVAL(x, 'DAY'), RATIO_TO_REPORT(y) OVER () + ORA_HASH(y) + SYS_CONTEXT('USERENV', 'SID') + LENGTHB(y) FROM a;
--> w: m=a.x; n=a.y

-- # the first value by rank
INSERT INTO w SELECT id, MAX(x) KEEP (DENSE_RANK LAST ORDER BY y) FROM a GROUP BY id;
--> w: m=a.id; n=a.x ~a.y

-- # a rate that an IF chooses
BEGIN FOR r IN (SELECT id, x, y FROM a) LOOP DECLARE v NUMBER; BEGIN
IF r.y = 'EU' THEN v := r.x * 1.2; ELSIF r.id > 9 THEN v := 0; END IF; UPDATE t SET m = v WHERE id = r.id; END; END LOOP; END;
--> t: m=a.x ~a.y ~a.id

-- # a file that is written line by line
DECLARE f UTL_FILE.FILE_TYPE; BEGIN f := UTL_FILE.FOPEN('OUT', 'a.csv', 'w');
FOR r IN (SELECT x FROM a) LOOP UTL_FILE.PUT_LINE(f, r.x); END LOOP; END;
--> gap unsupported_sql -

-- # a file that is read line by line
DECLARE f UTL_FILE.FILE_TYPE; l VARCHAR2(99); BEGIN f := UTL_FILE.FOPEN('IN', 'a.csv', 'r');
LOOP UTL_FILE.GET_LINE(f, l); INSERT INTO w (m) VALUES (l); END LOOP; END;
--> gap unsupported_sql w

-- # an external table over a file
CREATE TABLE e (f NUMBER) ORGANIZATION EXTERNAL (TYPE ORACLE_LOADER DEFAULT DIRECTORY dir LOCATION ('e.csv'));
--> e: e.csv

-- # a global temporary table between two procedures
CREATE GLOBAL TEMPORARY TABLE e (f NUMBER) ON COMMIT DELETE ROWS; INSERT INTO e SELECT x FROM a; INSERT INTO w (m) SELECT f FROM e;
--> w: m=a.x

-- # a merge with a pivot
MERGE INTO t USING (SELECT * FROM (SELECT id, x, y FROM a) PIVOT (SUM(x) FOR y IN (1 AS one))) s ON (t.id = s.id) WHEN MATCHED THEN UPDATE SET m = s.one;
--> t: m=a.x ~a.y

-- # a partition that is emptied by name
CREATE PROCEDURE p (k VARCHAR2) IS BEGIN EXECUTE IMMEDIATE 'ALTER TABLE t TRUNCATE PARTITION ' || k; END;
--> nothing

-- # a spooled report is a file, and a spooled log is not
SPOOL /e/f.csv APPEND
SELECT x FROM a
/
SPOOL /e/run.log
SELECT p FROM b;
SPOOL OFF
SELECT z FROM c;
--> /e/f.csv: x=a.x

-- # a write to a synonym
CREATE SYNONYM e FOR w; INSERT INTO e (m) SELECT x FROM a
--> e: m=w.m; n=w.n
--> w: m=a.x

-- # NEW_VALUE carries a column into later statements
COLUMN high NEW_VALUE v_high NOPRINT
COLUMN today NEW_VALUE v_today
SELECT MAX(z) high FROM c;
SELECT SYSDATE today FROM dual;
INSERT INTO t (id, m, n) SELECT '&v_today', x + &v_high, TO_DATE('&v_high.01', 'YYYYMMDD') FROM a;
--> t: m=a.x c.z; n=c.z

-- # a row is put on a queue
BEGIN FOR r IN (SELECT x FROM a) LOOP DBMS_AQ.ENQUEUE(queue_name => 'q', payload => r.x); END LOOP; END;
--> gap unsupported_sql -

-- # a LOB read into a buffer
DECLARE l CLOB; buf VARCHAR2(100); amt INT := 100;
BEGIN SELECT doc INTO l FROM j; DBMS_LOB.READ(l, amt, 1, buf); INSERT INTO w (m) VALUES (buf); END;
--> w: m=j.doc

-- # a list split by a system procedure
DECLARE l VARCHAR2(100); arr DBMS_UTILITY.UNCL_ARRAY; n INT;
BEGIN SELECT x INTO l FROM a; DBMS_UTILITY.COMMA_TO_TABLE(l, n, arr); INSERT INTO w (m) VALUES (arr(1)); END;
--> w: m=a.x

-- # JSON parsed by APEX
DECLARE l CLOB; BEGIN SELECT doc INTO l FROM j; APEX_JSON.PARSE(l); INSERT INTO w (m) VALUES (APEX_JSON.GET_VARCHAR2('f')); END;
--> gap unsupported_sql -

-- # a spooled log holds CSV
SET MARKUP CSV ON
SPOOL /e/a.log
SELECT x FROM a;
--> /e/a.log: x=a.x

-- # an unfamiliar built-in procedure is given a table's value
BEGIN FOR r IN (SELECT x FROM a) LOOP UTL_HTTP.WRITE_TEXT(req, r.x); END LOOP; END;
--> gap unsupported_sql -

-- # built-in procedures print a table's value
BEGIN FOR r IN (SELECT x FROM a) LOOP DBMS_OUTPUT.PUT_LINE(r.x); RAISE_APPLICATION_ERROR(-20001, r.x); END LOOP; END;
--> nothing

-- # a package with a private function, a constant and a cursor with a parameter
CREATE OR REPLACE PACKAGE BODY pay AS
  c_tax CONSTANT NUMBER := 0.2;
  FUNCTION rate_of(p_k IN NUMBER) RETURN NUMBER IS l_z c.z%TYPE;
  BEGIN SELECT z INTO l_z FROM c WHERE ROWNUM = 1; RETURN l_z;
  EXCEPTION WHEN NO_DATA_FOUND THEN RETURN 1; END rate_of;
  PROCEDURE run(p_from IN NUMBER DEFAULT 0) IS
    CURSOR cur(p_min NUMBER) IS SELECT id, x FROM a WHERE y > p_min;
    l_net NUMBER;
  BEGIN
    FOR r IN cur(p_from) LOOP
      l_net := r.x * rate_of(1) * (1 - c_tax);
      INSERT INTO t (id, m) VALUES (r.id, l_net);
    END LOOP;
    COMMIT;
  EXCEPTION WHEN OTHERS THEN ROLLBACK; RAISE;
  END run;
END pay;
/
--> t: id=a.id; m=a.x c.z

-- # a fetch in batches into two collections
DECLARE
  TYPE t_n IS TABLE OF NUMBER; l_ids t_n; l_ps t_n;
  CURSOR cur IS SELECT id, p FROM b;
BEGIN
  OPEN cur;
  LOOP
    FETCH cur BULK COLLECT INTO l_ids, l_ps LIMIT 500;
    EXIT WHEN l_ids.COUNT = 0;
    FORALL i IN l_ids.FIRST .. l_ids.LAST
      UPDATE t SET m = l_ps(i) WHERE id = l_ids(i);
  END LOOP;
  CLOSE cur;
END;
--> t: m=b.p

-- # a collection is filled member by member and inserted whole
DECLARE
  TYPE t_w IS TABLE OF w%ROWTYPE; l_w t_w := t_w();
BEGIN
  FOR r IN (SELECT x, y FROM a) LOOP
    l_w.EXTEND;
    l_w(l_w.LAST).n := r.x;
    l_w(l_w.LAST).m := r.y;
  END LOOP;
  FORALL i IN 1 .. l_w.COUNT INSERT INTO w VALUES l_w(i);
END;
--> w: m=a.y; n=a.x

-- # dynamic SQL is built in steps and bound
DECLARE l_sql VARCHAR2(4000); l_z NUMBER; l_tab CONSTANT VARCHAR2(30) := 'W';
BEGIN
  SELECT MAX(z) INTO l_z FROM c;
  EXECUTE IMMEDIATE 'TRUNCATE TABLE ' || l_tab;
  l_sql := 'INSERT /*+ APPEND */ INTO ' || l_tab || ' (m, n) ';
  l_sql := l_sql || q'[SELECT x, :1 FROM a WHERE y <> 'X']';
  EXECUTE IMMEDIATE l_sql USING l_z;
END;
--> w: m=a.x; n=c.z

-- # a delete returns its rows in bulk
DECLARE TYPE t_n IS TABLE OF NUMBER; l_x t_n;
BEGIN
  DELETE FROM a WHERE y < 0 RETURNING x BULK COLLECT INTO l_x;
  FORALL i IN 1 .. l_x.COUNT INSERT INTO w (m) VALUES (l_x(i));
END;
--> w: m=a.x

-- # an OUT parameter is passed on by name
CREATE OR REPLACE PROCEDURE get_z(p_z OUT NUMBER) IS BEGIN SELECT SUM(z) INTO p_z FROM c; END;
/
CREATE OR REPLACE PROCEDURE put_z(p_m IN NUMBER, p_n IN NUMBER) IS BEGIN INSERT INTO w (m, n) VALUES (p_m, p_n); END;
/
DECLARE v NUMBER; BEGIN get_z(p_z => v); put_z(p_n => v, p_m => 0); END;
/
--> w: n=c.z

-- # overloads in a package differ in their number of arguments
CREATE OR REPLACE PACKAGE BODY lk AS
  FUNCTION v(p1 NUMBER) RETURN NUMBER IS r NUMBER; BEGIN SELECT MAX(z) INTO r FROM c; RETURN r; END;
  FUNCTION v(p1 NUMBER, p2 NUMBER) RETURN NUMBER IS r NUMBER; BEGIN SELECT MAX(q) INTO r FROM b; RETURN r + p2; END;
END;
/
INSERT INTO w (m) SELECT lk.v(1, x) FROM a;
--> w: m=a.x b.q

-- # a row trigger keeps old and new values
CREATE OR REPLACE TRIGGER a_aud AFTER INSERT OR UPDATE OF x OR DELETE ON a FOR EACH ROW
BEGIN
  IF DELETING THEN INSERT INTO t (id, m) VALUES (:OLD.id, :OLD.x);
  ELSE INSERT INTO t (id, n) VALUES (:NEW.id, :NEW.y); END IF;
END;
/
--> t: id=a.id; m=a.x; n=a.y

-- # a deployment script with a spooled log
WHENEVER SQLERROR EXIT SQL.SQLCODE ROLLBACK
SET ECHO ON SERVEROUTPUT ON SIZE UNLIMITED
SPOOL deploy.log
DEFINE src = o
MERGE INTO t USING &src..a s ON (t.id = s.id) WHEN NOT MATCHED THEN INSERT (id, m) VALUES (s.id, s.r);
SELECT COUNT(*) FROM t;
EXEC DBMS_STATS.GATHER_TABLE_STATS(USER, 'T')
SPOOL OFF
EXIT
--> t: id=o.a.id; m=o.a.r

-- # a bind variable of SQL*Plus carries a value
VARIABLE hi NUMBER
BEGIN SELECT MAX(z) INTO :hi FROM c; END;
/
INSERT INTO w (m, n) SELECT x, :hi FROM a;
--> w: m=a.x; n=c.z

-- # a cursor for update changes its current row
DECLARE CURSOR cur IS SELECT t.id, b.p FROM t, b WHERE t.id = b.id(+) FOR UPDATE OF t.m;
BEGIN FOR r IN cur LOOP UPDATE t SET m = NVL(r.p, 0) WHERE CURRENT OF cur; END LOOP; END;
--> t: m=b.p

-- # a function returns a ref cursor
CREATE OR REPLACE FUNCTION open_b RETURN SYS_REFCURSOR IS rc SYS_REFCURSOR; BEGIN OPEN rc FOR SELECT p, q FROM b; RETURN rc; END;
/
DECLARE rc SYS_REFCURSOR; r w%ROWTYPE;
BEGIN rc := open_b; LOOP FETCH rc INTO r; EXIT WHEN rc%NOTFOUND; INSERT INTO w VALUES r; END LOOP; END;
/
--> w: m=b.p; n=b.q

-- # a collection of objects is selected from
CREATE TYPE pair_t AS OBJECT (f NUMBER, g NUMBER);
/
CREATE TYPE pairs_t AS TABLE OF pair_t;
/
DECLARE l pairs_t;
BEGIN SELECT pair_t(x, y) BULK COLLECT INTO l FROM a; INSERT INTO w (m, n) SELECT s.g, s.f FROM TABLE(l) s; END;
/
--> w: m=a.y; n=a.x

-- # a materialized view with refresh options
CREATE MATERIALIZED VIEW e BUILD IMMEDIATE REFRESH COMPLETE ON DEMAND ENABLE QUERY REWRITE AS SELECT id, SUM(x) s FROM a GROUP BY id;
EXEC DBMS_MVIEW.REFRESH('E', 'C');
--> e: id=a.id; s=a.x

-- # each call sets another package's variable from its own argument
CREATE PACKAGE st AS g NUMBER; END st;
/
CREATE PROCEDURE keep(v NUMBER) AS BEGIN st.g := v; END;
/
DECLARE v NUMBER; BEGIN
  SELECT x INTO v FROM a; keep(v); INSERT INTO w (m) VALUES (st.g);
  SELECT p INTO v FROM b; keep(v); INSERT INTO t (m) VALUES (st.g);
END;
--> w: m=a.x
--> t: m=b.p

-- # a second call sets another package's variable again
CREATE PACKAGE st AS g NUMBER; END st;
/
CREATE PROCEDURE fill AS BEGIN SELECT x INTO st.g FROM a; END;
/
BEGIN fill; INSERT INTO w (m) VALUES (st.g); st.g := 0; fill; INSERT INTO t (m) VALUES (st.g); END;
--> w: m=a.x
--> t: m=a.x

-- # each call reads what another package's variable then holds
CREATE PACKAGE st AS g NUMBER; END st;
/
CREATE PROCEDURE put AS BEGIN INSERT INTO w (m) VALUES (st.g); END;
/
BEGIN put; SELECT x INTO st.g FROM a; put; SELECT p INTO st.g FROM b; put; END;
--> w: m=a.x b.p
--> gap unknown_routine w

-- # each call sets a package's variable through one of its routines
CREATE PACKAGE BODY st AS g NUMBER;
  PROCEDURE keep(v NUMBER) IS BEGIN g := v; END;
  FUNCTION kept RETURN NUMBER IS BEGIN RETURN g; END;
END st;
/
CREATE PROCEDURE pass(v NUMBER) AS BEGIN st.keep(v); END;
/
DECLARE v NUMBER; BEGIN
  SELECT x INTO v FROM a; pass(v); INSERT INTO w (m) VALUES (st.kept);
  SELECT p INTO v FROM b; pass(v); INSERT INTO t (m) VALUES (st.kept);
END;
--> w: m=a.x
--> t: m=b.p

-- # each call of a recursive procedure sets another package's variable
CREATE PACKAGE st AS g NUMBER; END st;
/
CREATE PROCEDURE keep(v NUMBER, n NUMBER) AS BEGIN IF n > 0 THEN keep(v, n - 1); END IF; st.g := v; END;
/
DECLARE v NUMBER; BEGIN
  SELECT x INTO v FROM a; keep(v, 3); INSERT INTO w (m) VALUES (st.g);
  SELECT p INTO v FROM b; keep(v, 3); INSERT INTO t (m) VALUES (st.g);
END;
--> w: m=a.x
--> t: m=b.p

-- # a package's variable names the table that each call writes
CREATE PACKAGE BODY st AS target VARCHAR2(30) := 'w';
  PROCEDURE choose(name VARCHAR2) IS BEGIN target := name; END;
  PROCEDURE fill IS BEGIN EXECUTE IMMEDIATE 'insert into ' || target || ' (m) select x from a'; END;
END st;
/
BEGIN st.choose('w'); st.fill; st.choose('t'); st.fill; END;
--> w: m=a.x
--> t: m=a.x

-- # a recursive procedure reads a package's variable through a function
CREATE PACKAGE BODY st AS g NUMBER;
  PROCEDURE keep(v NUMBER) IS BEGIN g := v; END;
  FUNCTION kept RETURN NUMBER IS BEGIN RETURN g; END;
END st;
/
CREATE PROCEDURE put(n NUMBER) AS BEGIN IF n > 0 THEN put(n - 1); END IF; INSERT INTO w (m) VALUES (st.kept); END;
/
DECLARE v NUMBER; BEGIN SELECT x INTO v FROM a; st.keep(v); put(3); SELECT p INTO v FROM b; st.keep(v); put(3); END;
--> w: m=a.x b.p

-- # a recursive procedure sets a package's variable again after it was cleared
CREATE PACKAGE st AS g NUMBER; END st;
/
CREATE PROCEDURE fill(n NUMBER) AS BEGIN IF n > 0 THEN fill(n - 1); END IF; SELECT x INTO st.g FROM a; END;
/
BEGIN st.g := 0; fill(3); st.g := 0; fill(3); INSERT INTO w (m) VALUES (st.g); END;
--> w: m=a.x
