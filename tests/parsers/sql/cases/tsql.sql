-- # no semicolons
set nocount on
declare @e int = 1
select x into #f from a
update #f set x = p from b
insert w (m) select x from #f
drop table if exists #f
print 'g'
--> w: m=a.x b.p

-- # update by alias
update e set e.m = f.x from s.t e with (nolock) join a f on e.id = f.id option (maxdop 1)
--> t: m=a.x

-- # update by name
update t set m += x from t join a on t.id = a.id
--> t: m=a.x

-- # update through a CTE
with e as (select m f, id from t) update e set f = x from e join a on a.id = e.id
--> t: m=a.x

-- # update through a joined CTE
with e as (select m, x from t join a on a.id = t.id) update e set m = x
--> t: m=a.x

-- # delete of duplicates
with e as (select row_number() over (order by id) f from t) delete from e where f > 1
--> nothing

-- # delete with two froms
delete top (5) from t from t join a on t.id = a.id
--> t: a

-- # output into
delete from c output deleted.k, deleted.z into w (n, m) where k = 1
--> w: n=c.k; m=c.z

-- # merge output
merge t using a on t.id = a.id when matched then update set m = x output $action, inserted.n into w;
--> t: m=a.x
--> w: n=t.n; a

-- # table variable
declare @e table (f int identity(1, 1), g int) insert @e select x from a insert into w with (tablock) (m) select g from @e
--> w: m=a.x

-- # variables
declare @e int, @f int select @e = x, @f = y from a set @e = @e + (select max(p) from b) insert w values (@e, @f)
--> w: m=a.x b.p; n=a.y

-- # cursor
declare e cursor local for select x, y from a open e fetch next from e into @f, @g while @@fetch_status = 0 begin insert w values (@g, @f) fetch next from e into @f, @g end close e deallocate e
--> w: m=a.y; n=a.x

-- # if and else
if exists (select 1 from c) insert w (m) select x from a else if 1 = 1 insert w (m) select p from b else begin insert w (n) select case when 1 = 1 then y else 0 end from a end
--> w: m=a.x b.p; n=a.y

-- # try and catch
create or alter proc e @f int = 0, @g as int output as begin try begin tran insert w select * from c commit end try begin catch rollback; throw; end catch
go
select x into r from a
--> w: m=c.k; n=c.z
--> r: x=a.x

-- # drop if it exists
if object_id('tempdb..#e') is not null drop table #e
select x into #e from a union all select p from b
select * into r from #e
--> r: x=a.x b.p

-- # apply
select f.p, g.value into r from a cross apply (select top 1 p from b where b.id = a.id) f outer apply string_split(x, ',') g
--> r: p=b.p; value=a.x

-- # openjson
select e.f into r from j cross apply openjson(doc) with (f int '$.g') e
--> r: f=j.doc

-- # for xml
select stuff((select ',' + p from b for xml path(''), type).value('.', 'varchar(9)'), 1, 1, '') e into r from a
--> r: e=b.p; a

-- # conversions and dates
select convert(varchar(9), e, 120) f, datepart(yy, e) g, datename(month, e) h, iif(i > 0, e, 0) l into r from u
--> r: f=u.e; g=u.e; h=u.e; l=u.e ~u.i

-- # unpivot
select id, e into r from a unpivot (e for f in (x, y)) g
--> r: id=a.id; e=a.x a.y

-- # view with schemabinding
create view [s].[r] with schemabinding as with e as (select x from a) select [f g] = x from e
go
--> r: f g=a.x

-- # sp_executesql
declare @e nvarchar(max) = N'insert w ' set @e += N'select * from c' exec sp_executesql @e
--> w: m=c.k; n=c.z

-- # exec of a built string
create proc e @f sysname as exec ('insert w select * from ' + @f)
--> gap dynamic_sql w

-- # insert exec
insert into w exec e 1
--> gap unknown_routine w
--> gap unknown_routine -

-- # sp_rename
select x into e from a drop table w exec sp_rename 's.e', 'w'
--> w: x=a.x

-- # trigger
create trigger e on a after insert, update as insert w select x, y from inserted
--> w: m=a.x; n=a.y

-- # a temp table from elsewhere
insert w select e, f from #g
--> gap unresolved_name w

-- # linked server
select e into r from f.g.h.u
--> r: e=f.g.h.u.e

-- # openquery
select * into r from openquery(e, 'select 1')
--> gap unsupported_sql r

-- # bulk insert
bulk insert t from '/e/f.csv' with (firstrow = 2)
--> t: /e/f.csv

-- # xml methods
select e.f.value('g', 'int') h, doc.query('i') l into r from j cross apply arr.nodes('o') e (f)
--> r: h=j.arr; l=j.doc

-- # qualified functions
select dbo.mine(e) f, d.dbo.other(g) h into r from u
--> r: f=u.e; h=u.g
--> gap unknown_routine r

-- # merge then more
merge into t using (values (1)) e (f) on 1 = 1 when not matched then insert (id) values (f); insert w select * from c
--> w: m=c.k; n=c.z

-- # insert top with a CTE
;with e as (select x from a) insert top (9) into w (m) select x from e select 1
--> w: m=a.x

-- # a variable named like a keyword
declare @end date, @set int insert w select x, @end from a where y < @set
--> w: m=a.x

-- # dynamic truncate then insert
exec ('truncate table w insert into w select * from ' + @e)
--> gap dynamic_sql w

-- # statistics after a write
insert w select * from c update statistics w
--> w: m=c.k; n=c.z

-- # insert with output
insert into t (m) output inserted.id into w (m) select x from a
--> t: m=a.x
--> w: m=t.id

-- # pivot of a temp table
select * into #e from a select id, [1] f into r from #e pivot (max(x) for y in ([1], [2])) g
--> r: id=a.id; f=a.x ~a.y

-- # procedure with options
create procedure [s].[e] (@f int) with execute as owner, recompile as set nocount on; truncate table w; insert w select * from c; return 0
--> w: m=c.k; n=c.z

-- # EXEC of an unknown procedure, whatever its prefix
exec @e = dbo.sp_load_orders @f = 1
--> gap unknown_routine -

-- # EXEC of built-in procedures
exec sp_updatestats exec msdb.dbo.sp_send_dbmail @subject = 'e' exec sys.sp_addextendedproperty 'f', 'g'
--> nothing

-- # EXEC of a procedure from an earlier batch
create proc e as insert w (m) select x from a
go
exec s.E
--> w: m=a.x

-- # a user's table function with a built-in one's name
insert w (m) select e.value from a cross apply dbo.string_split(x, ',') e
--> w: a
--> gap unknown_routine w

-- # a natively compiled procedure
create procedure e @f int with native_compilation, schemabinding, execute as owner as
begin atomic with (transaction isolation level = snapshot, language = N'us_english')
insert w (m) select x from a end
--> w: m=a.x

-- # an inline table function, applied to each row
create function s.e (@f int) returns table as return select z + @f g from c
go
insert w select x, h.g from a cross apply s.e(y) h
--> w: m=a.x; n=a.y c.z

-- # INSERT EXEC takes every result of a procedure
create proc e as set nocount on select k, z from c select p, q from b
go
insert w (n, m) exec e
--> w: n=c.k b.p; m=c.z b.q

-- # a procedure reads its caller's temp table
create proc e as insert w (m) select f from #g
go
select x f into #g from a exec e
--> w: m=a.x

-- # a procedure's own temp table does not replace its caller's
create proc e as select z f into #g from c insert t (m) select f from #g
go
select x f into #g from a exec e insert w (m) select f from #g
--> w: m=a.x
--> t: m=c.z

-- # a table-valued parameter
create type s.e as table (f int)
go
create proc g @h s.e readonly as insert w (m) select f from @h
go
declare @i s.e insert @i select x from a exec g @i
--> w: m=a.x

-- # the parameters of sp_executesql pass values both ways
declare @e int, @f int select @e = x from a
exec sp_executesql N'select @h = z + @g from c', N'@g int, @h int output', @e, @h = @f output
insert w (m) values (@f)
--> w: m=a.x c.z

-- # an assignment that cannot be parsed
declare @e int select @e = x from a where x x x; insert w (m) values (@e)
--> w: a
--> gap parse_failure w

-- # XML that is passed through a handle, and namespaces
declare @e xml, @f int select @e = doc from j exec sp_xml_preparedocument @f output, @e
insert w (m) select g from openxml(@f, '/h', 2) with (g int);
with xmlnamespaces ('i' as l) insert w (n) select arr.value('l:g', 'int') from j
--> w: m=j.doc; n=j.arr

-- # IDENTITY and CHANGETABLE name no column and no table
select identity(int, 1, 1) e, v.id into #f from changetable(changes a, 0) v insert w select * from #f
--> w: n=a.id

-- # a label and a trigger's switch end the statement before them
update t set m = x from a where a.id = t.id
next_row:
disable trigger e on w update w set m.write(z, 0, null) from c enable trigger e on w
--> t: m=a.x
--> w: m=c.z

-- # the value that a procedure returns
create proc e as return (select max(z) from c)
go
declare @f int exec @f = e insert w (m) values (@f)
--> w: m=c.z

-- # an unknown part of a quoted name
exec ('insert w (m) select x from [s].[sales_' + @e + ']') exec ('insert [' + @e + '] select x from a')
--> gap dynamic_sql w
--> gap dynamic_sql -

-- # names that start with a digit, an index hint, and a merged partition
declare @60min table (e int) insert @60min select x from a with (index = 1)
alter partition function f() merge range (1) insert w (m) select e from @60min
--> w: m=a.x

-- # sp_rename of a constraint, of a procedure and to an unknown name
create proc e as print 1
go
exec sp_rename 'DF_a_x', 'DF_a_y' exec sp_rename 'e', 'f' exec sp_rename 's.u.h', 'i'
declare @g sysname = db_name() + '_old' exec sp_rename 'a', @g
--> gap dynamic_sql -

-- # a script that includes another
:r .\Seed\Orders.sql
GO
--> gap dynamic_sql -

-- # composable DML
INSERT INTO w (m, n) SELECT m, n FROM (MERGE t USING a ON t.id = a.id WHEN MATCHED THEN UPDATE SET m = a.x OUTPUT inserted.m, a.y AS n) AS ch;
--> t: m=a.x
--> w: m=t.m; n=a.y

-- # a cursor in a WHILE loop
DECLARE @i int, @v int DECLARE cur CURSOR LOCAL FAST_FORWARD FOR SELECT id, p FROM b OPEN cur FETCH NEXT FROM cur INTO @i, @v
WHILE @@FETCH_STATUS = 0 BEGIN UPDATE t SET m = @v WHERE id = @i FETCH NEXT FROM cur INTO @i, @v END CLOSE cur
--> t: m=b.p

-- # a job step
EXEC msdb.dbo.sp_add_jobstep @job_name = N'j', @step_name = N'k', @subsystem = N'TSQL', @command = N'INSERT INTO w (m) SELECT x FROM a'
--> gap dynamic_sql -

-- # a statement for each table
EXEC sp_MSforeachtable 'INSERT INTO w (m) SELECT COUNT(*) FROM ?'
--> gap unknown_routine -

-- # bcp through the shell
EXEC master..xp_cmdshell 'bcp d.s.w in c:\w.csv -T -c'
--> gap dynamic_sql -

-- # an instead-of trigger on a view
CREATE TRIGGER g ON t INSTEAD OF INSERT AS SET NOCOUNT ON IF UPDATE(m) INSERT w (m, n) SELECT i.m, c.z FROM inserted i CROSS JOIN c
--> w: m=t.m; n=c.z

-- # an inline function through OUTER APPLY
CREATE FUNCTION s.f (@i int) RETURNS TABLE WITH SCHEMABINDING AS RETURN SELECT TOP 1 p AS e FROM s.b WHERE id = @i ORDER BY q DESC
GO
INSERT w (m, n) SELECT a.x, f.e FROM a OUTER APPLY s.f(a.id) f
--> w: m=a.x; n=b.p

-- # a variable that gathers text
DECLARE @l nvarchar(max) = '' SELECT @l += x + ',' FROM a INSERT w (m) VALUES (@l)
--> w: m=a.x

-- # a select that assigns with TOP and no equals spacing
DECLARE @v int SELECT TOP (1) @v=p FROM b ORDER BY q INSERT w (m) SELECT @v
--> w: m=b.p

-- # a history table of a temporal table
CREATE TABLE e (id int, f datetime2 GENERATED ALWAYS AS ROW START, g datetime2 GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (f, g)) WITH (SYSTEM_VERSIONING = ON (HISTORY_TABLE = s.h))
--> h: id=e.id; f=e.f; g=e.g

-- # a TRY whose CATCH rolls back
BEGIN TRY BEGIN TRAN INSERT w (m) SELECT x FROM a COMMIT END TRY BEGIN CATCH IF @@TRANCOUNT > 0 ROLLBACK; THROW END CATCH
--> w: m=a.x

-- # an outer column in a subquery of APPLY over an unknown table
INSERT w (m) SELECT r.e FROM a CROSS APPLY (SELECT x * u.f AS e FROM u) r
--> w: m=u.f; a
--> gap ambiguous_column w

-- # a client that the shell starts
!! bcp d.s.w in w.csv -T -c
--> gap unsupported_language -

-- # a list made with FOR XML PATH
SELECT id, STUFF((SELECT ',' + p FROM b WHERE b.id = a.id FOR XML PATH(''), TYPE).value('.', 'nvarchar(max)'), 1, 1, '') AS e INTO r FROM a
--> r: id=a.id; e=b.p

-- # a flag that an IF sets
DECLARE @f bit = 0, @v int; SELECT @v = MAX(z) FROM c; IF @v > 10 SET @f = 1; INSERT w (m) VALUES (@f)
--> w: m=~c.z

-- # new keys captured by OUTPUT
DECLARE @k TABLE (id int, e int); MERGE t USING a ON 1 = 0 WHEN NOT MATCHED THEN INSERT (m) VALUES (a.x) OUTPUT inserted.m, a.y INTO @k;
INSERT w SELECT id, e FROM @k
--> t: m=a.x
--> w: m=t.m; n=a.y

-- # a delete of duplicates through a CTE
WITH e AS (SELECT ROW_NUMBER() OVER (PARTITION BY id ORDER BY m) AS rn FROM t) DELETE FROM e WHERE rn > 1
--> nothing

-- # a date spliced into dynamic SQL
CREATE PROCEDURE p @day date AS DECLARE @q nvarchar(max) = N'INSERT w (m) SELECT x FROM a WHERE y = ''' + CONVERT(char(8), @day, 112) + N''''; EXEC (@q)
--> w: m=a.x

-- # constraints that are turned off by name
CREATE PROCEDURE p @t sysname AS DECLARE @q nvarchar(max) = N'ALTER TABLE ' + QUOTENAME(@t) + N' NOCHECK CONSTRAINT ALL'; EXEC sp_executesql @q
--> nothing

-- # dynamic SQL that is chosen in a branch
CREATE PROCEDURE p @full bit AS DECLARE @q nvarchar(max); IF @full = 1 SET @q = 'INSERT w (m) SELECT x FROM a' ELSE SET @q = 'INSERT w (m) SELECT p FROM b'; EXEC (@q)
--> w: m=a.x b.p

-- # a file through OPENROWSET
INSERT w (m) SELECT BulkColumn FROM OPENROWSET(BULK 'C:\in\e.json', SINGLE_CLOB) AS e
--> gap parse_failure w

-- # an update through a derived table with UNPIVOT
INSERT w SELECT k, e FROM (SELECT x, y FROM a) s UNPIVOT (e FOR k IN (x, y)) AS un
--> w: n=a.x a.y

-- # a running total with a variable in SET
DECLARE @s int = 0; UPDATE t SET @s = m = @s + a.x FROM t JOIN a ON a.id = t.id
--> t: m=a.x

-- # the output of an unknown procedure
DECLARE @v int; EXEC dbo.next_batch @v OUTPUT; INSERT w SELECT x, @v FROM a
--> w: m=a.x
--> gap unknown_routine w
--> gap unknown_routine -

-- # a table that is exported by PolyBase
CREATE EXTERNAL TABLE e WITH (LOCATION = '/out/', DATA_SOURCE = lake, FILE_FORMAT = pq) AS SELECT x FROM a
--> e: x=a.x

-- # a mail with the result of a query
EXEC msdb.dbo.sp_send_dbmail @recipients = 'ops@example.com', @query = 'SELECT x FROM a'
--> nothing

-- # a database that is restored over another
RESTORE DATABASE reports FROM DISK = 'D:\shop.bak' WITH REPLACE
--> gap unsupported_sql -

-- # an update of a view of a join changes the table of the column
CREATE VIEW v AS SELECT a.id, x, p AS e FROM a JOIN b ON a.id = b.id
GO
INSERT INTO v (e) SELECT z FROM c
--> v: id=a.id; x=a.x; e=b.p
--> b: p=c.z

-- # an external table in a data source
CREATE EXTERNAL TABLE e (f INT) WITH (LOCATION = '/orders/', DATA_SOURCE = lake, FILE_FORMAT = parquet)
--> gap unsupported_sql e

-- # a value from a table is kept in the session's context
DECLARE @v INT = (SELECT MAX(z) FROM c); EXEC sp_set_session_context N'high', @v
--> gap unsupported_sql -

-- # an XML column modified from a variable
DECLARE @v INT = (SELECT MAX(z) FROM c);
UPDATE j SET doc.modify('replace value of (/r/@f)[1] with sql:variable("@v")');
--> j: doc=c.z

-- # a column passed to XQuery
SELECT j.doc.value('(/r/i[@id=sql:column("c.k")])[1]', 'int') AS f INTO e FROM j CROSS JOIN c;
--> e: f=j.doc c.k

-- # a message sent to a queue
DECLARE @b XML = (SELECT doc FROM j); SEND ON CONVERSATION @h MESSAGE TYPE mt (@b);
--> gap unsupported_sql -

-- # a prepared call from a driver
DECLARE @p1 INT; EXEC sp_prepexec @p1 OUTPUT, N'@v int', N'INSERT INTO w (m) SELECT x FROM a WHERE y = @v', 5;
--> w: m=a.x

-- # a prepare from a driver
DECLARE @p1 INT; EXEC sp_prepare @p1 OUTPUT, N'@v int', N'INSERT INTO w (m) SELECT x FROM a WHERE y = @v';
--> w: m=a.x

-- # a copy of a database
CREATE DATABASE rep AS COPY OF prod;
--> gap unsupported_sql -

-- # an XQuery that is masked takes a column
CREATE TABLE e (email VARCHAR(9));
UPDATE e SET email = doc.value('(/r[@n="Pat Doe"][@i=sql:column("a.x")])[1]', 'varchar(9)') FROM j, a
--> e: email=j.doc a.x

-- # sqlcmd writes a log, and runs a program in the middle of a batch
:out run.log
INSERT w (m) SELECT x FROM a
!! load.bat
GO
--> w: m=a.x
--> gap unsupported_language -

-- # a natively compiled procedure with a table parameter
CREATE TYPE dbo.rows_t AS TABLE (f INT NOT NULL PRIMARY KEY NONCLUSTERED) WITH (MEMORY_OPTIMIZED = ON)
GO
CREATE PROCEDURE s.put @r dbo.rows_t READONLY WITH NATIVE_COMPILATION, SCHEMABINDING, EXECUTE AS OWNER AS
BEGIN ATOMIC WITH (TRANSACTION ISOLATION LEVEL = SNAPSHOT, LANGUAGE = N'us_english')
  INSERT s.w (m) SELECT f FROM @r
END
GO
DECLARE @r dbo.rows_t
INSERT @r SELECT x FROM a
EXEC s.put @r
--> w: m=a.x

-- # the result of a procedure goes through a temp table
CREATE PROC s.rep @d INT = 0 AS SET NOCOUNT ON SELECT p, q FROM s.b WITH (NOLOCK) WHERE id > @d RETURN 0
GO
CREATE TABLE #r (f INT, g INT)
INSERT INTO #r EXEC s.rep @d = 3
INSERT w (m, n) SELECT g, f FROM #r
DROP TABLE #r
--> w: m=b.q; n=b.p

-- # a trigger joins inserted and deleted
CREATE TRIGGER s.tr ON s.a AFTER UPDATE AS
BEGIN
  IF @@ROWCOUNT = 0 RETURN;
  IF UPDATE(x) INSERT s.t (id, m, n) SELECT i.id, d.x, i.y FROM inserted i JOIN deleted d ON d.id = i.id;
END
--> t: id=a.id; m=a.x; n=a.y

-- # a function of several statements is applied
CREATE FUNCTION s.f (@v INT) RETURNS @o TABLE (f INT, g INT) AS BEGIN INSERT @o (f) SELECT z FROM s.c UPDATE @o SET g = @v RETURN END
GO
SELECT o.f, o.g INTO e FROM a OUTER APPLY s.f(a.y) o
--> e: f=c.z; g=a.y

-- # a cursor calls a procedure in a try block
CREATE PROCEDURE s.one @m INT, @n INT AS INSERT s.w (m, n) VALUES (@m, @n)
GO
DECLARE @x INT, @y INT
DECLARE cur CURSOR LOCAL FAST_FORWARD FOR SELECT x, y FROM a
OPEN cur
FETCH NEXT FROM cur INTO @x, @y
WHILE @@FETCH_STATUS = 0
BEGIN
  BEGIN TRY EXEC s.one @n = @x, @m = @y END TRY
  BEGIN CATCH PRINT ERROR_MESSAGE() END CATCH
  FETCH NEXT FROM cur INTO @x, @y
END
CLOSE cur DEALLOCATE cur
--> w: m=a.y; n=a.x

-- # sp_executesql gives a value back
DECLARE @sql NVARCHAR(MAX), @v INT, @tab SYSNAME = N'c'
SET @sql = N'SELECT @o = MAX(z) FROM ' + QUOTENAME(@tab)
EXEC sys.sp_executesql @sql, N'@o INT OUTPUT', @o = @v OUTPUT
UPDATE w SET m = @v
--> w: m=c.z

-- # sqlcmd variables in brackets
:on error exit
:setvar Src o
SET XACT_ABORT ON
PRINT N'Loading $(Src)'
GO
INSERT INTO [s].[w] ([m]) SELECT [r] FROM [$(Src)].[a]
GO 1
--> w: m=o.a.r

-- # sqlcmd writes a result to a file
:out /out/a.csv
SET NOCOUNT ON;
SELECT x FROM a;
GO
--> gap unsupported_sql -

-- # JSON is opened with a schema
INSERT w (m, n) SELECT o.f, JSON_VALUE(j.doc, '$.g') FROM j CROSS APPLY OPENJSON(j.arr, '$.items') WITH (f INT '$.f') o
--> w: m=j.arr; n=j.doc
